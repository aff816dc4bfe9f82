import { setImmediate } from 'node:timers/promises';

export class VirtualClock {
	private time = Date.UTC(2027, 0, 1);
	private timers: Array<{ at: number; fire: () => void }> = [];

	now = () => this.time;

	sleep = (ms: number, signal?: AbortSignal) =>
		new Promise<void>((resolve) => {
			if (signal?.aborted) return resolve();
			const fire = () => {
				this.timers = this.timers.filter((other) => other !== timer);
				signal?.removeEventListener('abort', fire);
				resolve();
			};
			const timer = { at: this.time + Math.max(ms, 0), fire };
			this.timers.push(timer);
			signal?.addEventListener('abort', fire);
		});

	async advance(ms: number) {
		const end = this.time + ms;
		for (;;) {
			await setImmediate();
			const [next] = this.timers.toSorted((a, b) => a.at - b.at);
			if (!next || next.at > end) break;
			this.time = next.at;
			next.fire();
		}
		this.time = end;
	}
}

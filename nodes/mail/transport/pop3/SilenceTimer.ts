/** One timer that is set anew at each sign of life. */
export class SilenceTimer {
	private timer?: NodeJS.Timeout;
	private lastChance?: NodeJS.Immediate;

	set(limitMs: number, onSilence: () => void): void {
		this.clear();
		// After a blocked event loop, timers run before sockets are read: let waiting data in first.
		this.timer = setTimeout(() => (this.lastChance = setImmediate(onSilence)), limitMs);
	}

	clear(): void {
		clearTimeout(this.timer);
		clearImmediate(this.lastChance);
	}
}

import type { EventEmitter } from 'node:events';

import { MailError } from '../errors';

/** A thread or process that answers requests in the order given. */
export interface Runner<Request> {
	send(request: Request): void;
	/** An idle runner must not keep n8n from ending. */
	setBusy(isBusy: boolean): void;
	stop(): void;
}

export interface RunnerLimits {
	/** The longest that one request may take. */
	taskSeconds: number;
	/** After so long without work, the runner ends and its memory is freed. */
	idleSeconds: number;
	memoryMb: number;
}

export type Exceeded = 'time' | 'memory';

interface Task<Request, Answer> {
	request: Request;
	bytes: number;
	resolve(outcome: Answer | Exceeded): void;
	reject(error: MailError): void;
}

/** Requests that wait in the runner are copies, and count towards its memory. So few are sent ahead. */
const AHEAD_BYTES = 8 * 1024 * 1024;

/**
 * Gives work to one runner, and replaces a runner that hangs or dies. Not a pool library: those
 * cannot tell which of several queued requests killed a thread, and here it is always the oldest.
 */
export abstract class TaskQueue<Request, Answer> {
	/** For errors, such as "thread that parses emails". */
	protected abstract readonly name: string;
	private runner?: Runner<Request>;
	private readonly sent: Array<Task<Request, Answer>> = [];
	private readonly unsent: Array<Task<Request, Answer>> = [];
	private sentBytes = 0;
	private clock?: NodeJS.Timeout;
	private secondsSinceProgress = 0;

	constructor(protected readonly limits: RunnerLimits) {}

	/** The runner's events lead to `finish`, `restart` and `fail`. */
	protected abstract start(): Runner<Request>;

	get isRunning(): boolean {
		return this.runner !== undefined;
	}

	run(request: Request, bytes: number): Promise<Answer | Exceeded> {
		return new Promise((resolve, reject) => {
			this.runner ??= this.start();
			// Seconds are counted, not read from a clock, so a pause of the whole process times nothing out.
			this.clock ??= setInterval(() => this.tick(), 1000).unref();
			if (this.sent.length === 0) this.secondsSinceProgress = 0;
			this.unsent.push({ request, bytes, resolve, reject });
			this.sendMore();
		});
	}

	protected finish(answer: Answer): void {
		this.secondsSinceProgress = 0;
		const task = this.sent.shift();
		this.sentBytes -= task?.bytes ?? 0;
		task?.resolve(answer);
		this.sendMore();
	}

	/** A new runner takes the unfinished requests, except the one that has `exceeded` a limit. */
	protected restart(exceeded?: Exceeded): void {
		const tasks = this.stop();
		if (exceeded) tasks.shift()?.resolve(exceeded);
		for (const { request, bytes, resolve, reject } of tasks)
			this.run(request, bytes).then(resolve, reject);
	}

	/** No request caused this. Calling an email unreadable could get it deleted, so all fail instead. */
	protected fail(reason: string): void {
		const failure = new MailError('UNEXPECTED', `The ${this.name} failed: ${reason}`, {
			advice: 'Check that n8n has memory to spare. If it keeps happening, reinstall this package.',
		});
		for (const task of this.stop()) task.reject(failure);
	}

	private sendMore(): void {
		while (this.unsent.length > 0 && this.sentBytes < AHEAD_BYTES) {
			const task = this.unsent.shift()!;
			this.sent.push(task);
			this.sentBytes += task.bytes;
			this.runner?.send(task.request);
		}
		this.runner?.setBusy(this.sent.length > 0);
	}

	private tick(): void {
		const { idleSeconds, taskSeconds } = this.limits;
		const seconds = ++this.secondsSinceProgress;
		if (this.sent.length > 0 && seconds > taskSeconds) this.restart('time');
		else if (this.sent.length === 0 && seconds > idleSeconds) this.stop();
	}

	/** Ends the runner, and returns the tasks that it had not finished. */
	private stop(): Array<Task<Request, Answer>> {
		clearInterval(this.clock);
		this.runner?.stop();
		this.runner = this.clock = undefined;
		this.sentBytes = 0;
		return [...this.sent.splice(0), ...this.unsent.splice(0)];
	}
}

/** The file that a runner starts from, with its flags. n8n's own, such as an inspector, are left out. */
export function entryPoint(pathWithoutExtension: string): { file: string; execArgv: string[] } {
	const isSource = __filename.endsWith('.ts');
	return {
		file: pathWithoutExtension + (isSource ? '.ts' : '.js'),
		execArgv: isSource ? ['--require', 'tsx/cjs'] : [],
	};
}

/** Drops the listeners of a runner that is replaced. An error that nobody hears would end n8n. */
export function silence<Emitter extends EventEmitter>(runner: Emitter): Emitter {
	for (const event of ['message', 'messageerror', 'error', 'exit', 'close'])
		runner.removeAllListeners(event);
	return runner.on('error', () => {});
}

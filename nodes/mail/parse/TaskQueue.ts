import { MailError } from '../errors';

/** A thread or process that answers requests in the order given. */
export interface Runner<Request> {
	send(request: Request): void;
	/** An idle runner must not keep n8n from ending. */
	setBusy(isBusy: boolean): void;
	stop(): void;
}

export interface RunnerEvents<Answer> {
	answered(answer: Answer): void;
	outOfMemory(): void;
	/** It ended between two requests, and a new runner is to take the rest. */
	retired(): void;
	/** It ended for a reason that lies in no request. */
	failed(error: Error): void;
}

export interface QueueOptions<Request, Answer> {
	/** For errors, such as "thread that parses emails". */
	name: string;
	/** The longest that one request may take. */
	taskSeconds: number;
	/** After so long without work, the runner ends and its memory is freed. */
	idleSeconds: number;
	start(events: RunnerEvents<Answer>): Runner<Request>;
}

export type Outcome<Answer> = { answer: Answer } | { exceeded: 'time' | 'memory' };

interface Task<Request, Answer> {
	request: Request;
	resolve(outcome: Outcome<Answer>): void;
	reject(error: MailError): void;
}

/**
 * Gives work to one runner, and replaces a runner that hangs or dies. Not a pool library: those
 * cannot tell which of several queued requests killed a thread, and here it is always the oldest.
 */
export class TaskQueue<Request, Answer> {
	private runner?: Runner<Request>;
	private readonly tasks: Array<Task<Request, Answer>> = [];
	private clock?: NodeJS.Timeout;
	private secondsSinceProgress = 0;

	constructor(private readonly options: QueueOptions<Request, Answer>) {}

	get isRunning(): boolean {
		return this.runner !== undefined;
	}

	run(request: Request): Promise<Outcome<Answer>> {
		return new Promise((resolve, reject) => {
			const runner = (this.runner ??= this.start());
			if (this.tasks.push({ request, resolve, reject }) === 1) this.secondsSinceProgress = 0;
			runner.setBusy(true);
			runner.send(request);
		});
	}

	private start(): Runner<Request> {
		const whileCurrent =
			<Value>(handle: (value: Value) => void) =>
			(value: Value): void => {
				if (runner === this.runner) handle(value);
			};
		const runner = this.options.start({
			answered: whileCurrent((answer) => this.finish(answer)),
			outOfMemory: whileCurrent<void>(() => this.restart('memory')),
			retired: whileCurrent<void>(() => this.restart()),
			failed: whileCurrent((error) => this.fail(error)),
		});
		// Seconds are counted, not read from a clock, so a pause of the whole process times nothing out.
		this.clock = setInterval(() => this.tick(), 1000).unref();
		return runner;
	}

	private finish(answer: Answer): void {
		this.secondsSinceProgress = 0;
		this.tasks.shift()?.resolve({ answer });
		if (this.tasks.length === 0) this.runner?.setBusy(false);
	}

	private tick(): void {
		const seconds = ++this.secondsSinceProgress;
		if (this.tasks.length === 0) {
			if (seconds > this.options.idleSeconds) this.stop();
		} else if (seconds > this.options.taskSeconds) this.restart('time');
	}

	/** No request caused this. Calling an email unreadable could get it deleted, so all fail instead. */
	private fail({ message }: Error): void {
		const failure = new MailError('UNEXPECTED', `The ${this.options.name} failed: ${message}`, {
			advice: 'Check that n8n has memory to spare. If it keeps happening, reinstall this package.',
		});
		for (const task of this.stop()) task.reject(failure);
	}

	private restart(exceeded?: 'time' | 'memory'): void {
		const tasks = this.stop();
		if (exceeded) tasks.shift()?.resolve({ exceeded });
		for (const { request, resolve, reject } of tasks) this.run(request).then(resolve, reject);
	}

	/** Ends the runner, and returns the tasks that it had not finished. */
	private stop(): Array<Task<Request, Answer>> {
		clearInterval(this.clock);
		this.runner?.stop();
		this.runner = undefined;
		return this.tasks.splice(0);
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

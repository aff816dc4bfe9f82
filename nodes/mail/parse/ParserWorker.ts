import { extname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';

import { MailError } from '../errors';
import type { Message, ParseOptions } from '../message';
import { unreadableMessage } from './parseHeadSync';
import { type PackedMessage, unpack } from './wire';

export interface WorkerLimits {
	heapMb: number;
	/** The longest that one mail may take. */
	parseSeconds: number;
	/** After so long without work, the thread ends and its memory is freed. */
	idleSeconds: number;
}

interface ParseTask {
	bytes: Buffer;
	options: ParseOptions;
	resolve(message: Message): void;
	reject(error: MailError): void;
}

const COPY_BYTES_PER_STEP = 4 * 1024 * 1024;
const YOUNG_HEAP_MB = 16;

/**
 * One thread that parses mails in the order given. Not a pool library: those cannot tell which of
 * several queued mails killed a thread, and here it is always the oldest.
 */
export class ParserWorker {
	private thread?: Worker;
	private readonly tasks: ParseTask[] = [];
	private posting: Promise<void> = Promise.resolve();
	private clock?: NodeJS.Timeout;
	private secondsSinceProgress = 0;

	constructor(private readonly limits: WorkerLimits) {}

	get isRunning(): boolean {
		return this.thread !== undefined;
	}

	parse(bytes: Buffer, options: ParseOptions): Promise<Message> {
		return new Promise((resolve, reject) => this.enqueue({ bytes, options, resolve, reject }));
	}

	private enqueue(task: ParseTask): void {
		const thread = (this.thread ??= this.start());
		if (this.tasks.push(task) === 1) this.secondsSinceProgress = 0;
		thread.ref();
		this.posting = this.posting
			.then(() => post(thread, task))
			.catch((error: Error) => this.fail(thread, error));
	}

	private start(): Worker {
		const extension = extname(__filename);
		const thread = new Worker(join(__dirname, `parserThread${extension}`), {
			// The host's own flags, such as an inspector or a loader, are not for this thread.
			execArgv: extension === '.ts' ? ['--require', 'tsx/cjs'] : [],
			resourceLimits: {
				maxOldGenerationSizeMb: this.limits.heapMb,
				maxYoungGenerationSizeMb: YOUNG_HEAP_MB,
			},
		});
		thread.on('message', (packed: PackedMessage) => this.finish(thread, packed));
		thread.on('messageerror', (error: Error) => this.fail(thread, error));
		thread.on('error', (error: Error) => this.fail(thread, error));
		thread.on('exit', () => this.fail(thread, new Error('it ended')));
		// Seconds are counted, not read from a clock, so a pause of the whole process times no mail out.
		this.clock = setInterval(() => this.tick(), 1000).unref();
		return thread;
	}

	private finish(thread: Worker, packed: PackedMessage): void {
		if (thread !== this.thread) return;
		this.secondsSinceProgress = 0;
		this.tasks.shift()?.resolve(unpack(packed));
		if (this.tasks.length === 0) thread.unref();
	}

	private tick(): void {
		const { idleSeconds, parseSeconds } = this.limits;
		const seconds = ++this.secondsSinceProgress;
		if (this.tasks.length === 0) {
			if (seconds > idleSeconds) this.stop();
		} else if (seconds > parseSeconds) {
			this.giveUpOldest(`The email took more than ${parseSeconds} seconds to parse`);
		}
	}

	private fail(thread: Worker, error: NodeJS.ErrnoException): void {
		if (thread !== this.thread) return;
		if (error.code === 'ERR_WORKER_OUT_OF_MEMORY') {
			return this.giveUpOldest(
				`The email needs more than ${this.limits.heapMb} MB of memory to parse`,
			);
		}
		// No mail caused this. Calling one unreadable could get it deleted, so all of them fail instead.
		const failure = new MailError(
			'UNEXPECTED',
			`The thread that parses emails failed: ${error.message}`,
			{
				advice:
					'Check that n8n has memory to spare. If it keeps happening, reinstall this package.',
			},
		);
		for (const task of this.stop()) task.reject(failure);
	}

	private giveUpOldest(reason: string): void {
		const [culprit, ...others] = this.stop();
		culprit?.resolve(unreadableMessage(culprit.bytes, culprit.options, reason));
		for (const { bytes, options, resolve, reject } of others)
			this.parse(bytes, options).then(resolve, reject);
	}

	/** Ends the thread, and returns the tasks that it had not finished. */
	private stop(): ParseTask[] {
		clearInterval(this.clock);
		void this.thread?.terminate();
		this.thread = undefined;
		return this.tasks.splice(0);
	}
}

/** Sends the thread a copy, as the caller keeps its bytes. Copying in steps keeps the event loop free. */
async function post(thread: Worker, { bytes, options }: ParseTask): Promise<void> {
	const copy = Buffer.allocUnsafeSlow(bytes.length);
	for (let start = 0; start < bytes.length; start += COPY_BYTES_PER_STEP) {
		if (start > 0) await setImmediate();
		bytes.copy(copy, start, start, start + COPY_BYTES_PER_STEP);
	}
	thread.postMessage({ bytes: copy, options }, [copy.buffer]);
}

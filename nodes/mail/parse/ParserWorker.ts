import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';

import { MailError } from '../errors';
import type { Message, ParseOptions } from '../message';
import { unreadableMessage } from './parseHeadSync';
import { entryPoint, type Runner, type RunnerEvents, TaskQueue } from './TaskQueue';
import { asBuffer, type PackedMessage, type ParseRequest, unpack } from './wire';

export interface WorkerLimits {
	heapMb: number;
	/** The longest that one mail may take. */
	parseSeconds: number;
	idleSeconds: number;
}

type Answer = PackedMessage | Uint8Array[];

const COPY_BYTES_PER_STEP = 4 * 1024 * 1024;
const YOUNG_HEAP_MB = 16;

/** One thread that parses mails in the order given. */
export class ParserWorker {
	private readonly queue: TaskQueue<ParseRequest, Answer>;

	constructor(private readonly limits: WorkerLimits) {
		this.queue = new TaskQueue({
			name: 'thread that parses emails',
			taskSeconds: limits.parseSeconds,
			idleSeconds: limits.idleSeconds,
			start: (events) => startThread(limits.heapMb, events),
		});
	}

	get isRunning(): boolean {
		return this.queue.isRunning;
	}

	async parse(bytes: Buffer, options: ParseOptions): Promise<Message> {
		const outcome = await this.queue.run({ bytes, options });
		if ('answer' in outcome) return unpack(outcome.answer as PackedMessage);
		const reasons = {
			time: `The email took more than ${this.limits.parseSeconds} seconds to parse`,
			memory: `The email needs more than ${this.limits.heapMb} MB of memory to parse`,
		};
		return unreadableMessage(bytes, options, reasons[outcome.exceeded]);
	}

	async splitMbox(bytes: Buffer): Promise<Buffer[]> {
		const outcome = await this.queue.run({ bytes });
		if ('answer' in outcome) return (outcome.answer as Uint8Array[]).map(asBuffer);
		throw new MailError('INVALID_INPUT', `The mbox takes too much ${outcome.exceeded} to split`, {
			advice: 'Export it from the mail program in smaller parts.',
		});
	}
}

function startThread(heapMb: number, events: RunnerEvents<Answer>): Runner<ParseRequest> {
	const { file, execArgv } = entryPoint(join(__dirname, 'parserThread'));
	const thread = new Worker(file, {
		execArgv,
		resourceLimits: { maxOldGenerationSizeMb: heapMb, maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
	});
	thread.on('message', events.answered);
	thread.on('messageerror', events.failed);
	thread.on('error', (error: NodeJS.ErrnoException) =>
		error.code === 'ERR_WORKER_OUT_OF_MEMORY' ? events.outOfMemory() : events.failed(error),
	);
	thread.on('exit', () => events.failed(new Error('it ended')));
	let posting = Promise.resolve();
	return {
		send: (request) => {
			posting = posting.then(() => post(thread, request)).catch(events.failed);
		},
		setBusy: (isBusy) => (isBusy ? thread.ref() : thread.unref()),
		stop: () => void thread.terminate(),
	};
}

/** Sends the thread a copy, as the caller keeps its bytes. Copying in steps keeps the event loop free. */
async function post(thread: Worker, { bytes, ...rest }: ParseRequest): Promise<void> {
	const copy = Buffer.allocUnsafeSlow(bytes.length);
	for (let start = 0; start < bytes.length; start += COPY_BYTES_PER_STEP) {
		if (start > 0) await setImmediate();
		copy.set(bytes.subarray(start, start + COPY_BYTES_PER_STEP), start);
	}
	thread.postMessage({ ...rest, bytes: copy }, [copy.buffer]);
}

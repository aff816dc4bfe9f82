import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';

import { MailError } from '../errors';
import type { Message, MessageFile, ParseOptions } from '../message';
import { unreadableMessage } from './parseHeadSync';
import { entryPoint, type Runner, silence, TaskQueue } from './TaskQueue';

export interface ParseRequest {
	bytes: Uint8Array;
	/** Without any, the bytes are an mbox, and the answer is its emails. */
	options?: ParseOptions;
}

/** A message on its way between threads. Each text travels once, and its index stands in its places. */
interface PackedMessage {
	message: Message;
	texts: string[];
}

/** Below this, a Buffer may be a slice of Node's shared pool, which cannot be handed over. */
const POOLED_BYTES = 64 * 1024;
const COPY_BYTES_PER_STEP = 4 * 1024 * 1024;
const YOUNG_HEAP_MB = 16;

/** One thread that parses mails in the order given. */
export class ParserWorker extends TaskQueue<ParseRequest, PackedMessage | Uint8Array[]> {
	protected readonly name = 'thread that parses emails';

	async parse(bytes: Buffer, options: ParseOptions): Promise<Message> {
		const outcome = await this.run({ bytes, options }, bytes.length);
		if (typeof outcome !== 'string') return unpack(outcome as PackedMessage);
		const reasons = {
			time: `The email took more than ${this.limits.taskSeconds} seconds to parse`,
			memory: `The email needs more than ${this.limits.memoryMb} MB of memory to parse`,
		};
		return unreadableMessage(bytes, options, reasons[outcome]);
	}

	async splitMbox(bytes: Buffer): Promise<Buffer[]> {
		const outcome = await this.run({ bytes }, bytes.length);
		if (Array.isArray(outcome)) return outcome.map(asBuffer);
		throw new MailError('INVALID_INPUT', `The mbox takes too much ${outcome as string} to split`, {
			advice: 'Export it from the mail program in smaller parts.',
		});
	}

	protected start(): Runner<ParseRequest> {
		const { file, execArgv } = entryPoint(join(__dirname, 'parserThread'));
		const { memoryMb } = this.limits;
		const thread = new Worker(file, {
			execArgv,
			resourceLimits: { maxOldGenerationSizeMb: memoryMb, maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
		});
		const onError = ({ code, message }: NodeJS.ErrnoException): void =>
			code === 'ERR_WORKER_OUT_OF_MEMORY' ? this.restart('memory') : this.fail(message);
		thread.on('error', onError).on('messageerror', onError);
		thread.on('message', (answer) => this.finish(answer));
		thread.on('exit', () => this.fail('it ended'));
		let posting: Promise<unknown> = Promise.resolve();
		return {
			send: (request) => {
				posting = posting
					.then(() => post(thread, request))
					.catch((error) => thread.emit('error', error));
			},
			setBusy: (isBusy) => (isBusy ? thread.ref() : thread.unref()),
			stop: () => void silence(thread).terminate(),
		};
	}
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

export function pack(message: Message): { packed: PackedMessage; transfer: ArrayBuffer[] } {
	const texts: string[] = [];
	replaceTexts(message, (text) => {
		const index = texts.indexOf(text);
		return String(index < 0 ? texts.push(text) - 1 : index);
	});
	message.files.forEach(ownBytes);
	const transfer = new Set(message.files.map(({ content }) => content.buffer as ArrayBuffer));
	return { packed: { message, texts }, transfer: [...transfer] };
}

function unpack({ message, texts }: PackedMessage): Message {
	replaceTexts(message, (index) => texts[Number(index)]);
	for (const file of message.files) file.content = asBuffer(file.content);
	return message;
}

/** Threads pass a Buffer as a plain Uint8Array. */
export function asBuffer({ buffer, byteOffset, byteLength }: Uint8Array): Buffer {
	return Buffer.from(buffer, byteOffset, byteLength);
}

function replaceTexts(message: Message, replace: (text: string) => string): void {
	const { body, detail } = message;
	message.body = { ...body, content: replace(body.content) };
	if (!detail) return;
	for (const field of ['text', 'html', 'newText'] as const) detail[field] = replace(detail[field]);
	for (const part of detail.bodyParts) part.content = replace(part.content);
}

/** Gives the file memory of its own, unless it fills most of its buffer: a view keeps all of that alive. */
export function ownBytes(file: MessageFile): void {
	const { length, buffer } = file.content;
	if (length >= POOLED_BYTES && length * 2 > buffer.byteLength) return;
	file.content = asBuffer(new Uint8Array(file.content));
}

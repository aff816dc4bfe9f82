import { setImmediate } from 'node:timers/promises';
import { pMapIterable } from 'p-map';

import { freeMemory } from '../freeMemory';
import type { Message, MessageHead, ParseOptions } from '../message';
import { parseHeadSync } from './parseHeadSync';
import { parseMessage } from './parseMessage';
import { ownBytes, ParserWorker } from './ParserWorker';

/** A single mail up to this size is parsed on the main thread, which is faster than starting another. */
const INLINE_BYTES = 32 * 1024;
/** How far parsing runs ahead of the caller. */
const MAILS_AHEAD = 64;

const worker = new ParserWorker({ memoryMb: 1024, taskSeconds: 60, idleSeconds: 30 });

/** One mail's head, plain text and files. Of `options`, only those about charsets count. */
export function parseInThread(bytes: Buffer, options: ParseOptions): Promise<Message> {
	const { encoding, preferMessageEncoding } = options;
	return worker.parse(bytes, { encoding, preferMessageEncoding });
}

export function splitInThread(mbox: Buffer): Promise<Buffer[]> {
	return worker.splitMbox(mbox);
}

/** Empties the files of a message from `parseMessages`, which share their memory with nothing else. */
export function freeFiles({ files }: Message): void {
	for (const { content } of files) freeMemory(content.buffer);
}

/** Parses off the main thread and in order. The mails' bytes stay the caller's. */
export function parseMessages(mails: Buffer[], options: ParseOptions): AsyncIterable<Message> {
	const parse = (mail: Buffer): Promise<Message> =>
		mails.length === 1 ? parseOne(mail, options) : worker.parse(mail, options);
	return pMapIterable(mails, parse, { concurrency: MAILS_AHEAD });
}

export async function parseOne(mail: Buffer, options: ParseOptions): Promise<Message> {
	// Markdown and embedded images can be long work even for a small mail.
	const isQuick =
		mail.length <= INLINE_BYTES && options.bodyType !== 'markdown' && !options.embedImages;
	if (!isQuick || worker.isRunning) return await worker.parse(mail, options);
	await setImmediate();
	const message = parseMessage(mail, options);
	message.files.forEach(ownBytes);
	return message;
}

/** Real header blocks are seldom larger. A forged one of 256 KB would hold up the event loop. */
export const INLINE_HEADER_BYTES = 32 * 1024;

/** Reads a header block that a server sent: a large one in the parser's thread, as a mail. */
export async function parseHead(bytes: Buffer, options: ParseOptions): Promise<MessageHead> {
	if (bytes.length <= INLINE_HEADER_BYTES) return parseHeadSync(bytes, options);
	return await parseInThread(bytes, options);
}

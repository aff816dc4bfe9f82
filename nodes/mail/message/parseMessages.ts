import { setImmediate } from 'node:timers/promises';

import type { Message, ParseOptions } from './message';
import { parseMessage } from './parseMessage';
import { ParserWorker } from './worker/ParserWorker';

/** So little is parsed sooner than a thread starts. */
const INLINE_BYTES = 32 * 1024;
/** How far parsing runs ahead of the caller. */
const WINDOW = { bytes: 8 * 1024 * 1024, mails: 64 };

const worker = new ParserWorker({ heapMb: 1024, parseSeconds: 60, idleSeconds: 30 });

/** Parses off the main thread and in order. The mails' bytes stay the caller's. */
export async function* parseMessages(
	mails: Buffer[],
	options: ParseOptions,
): AsyncIterable<Message> {
	if (mails.length === 1 && mails[0].length <= INLINE_BYTES && !worker.isRunning) {
		await setImmediate();
		yield parseMessage(mails[0], options);
		return;
	}

	const pending: Array<Promise<Message>> = [];
	let pendingBytes = 0;
	let next = 0;
	for (const mail of mails) {
		while (next < mails.length && pendingBytes < WINDOW.bytes && pending.length < WINDOW.mails) {
			const parsed = worker.parse(mails[next], options);
			// The caller may stop before it has awaited this one.
			parsed.catch(() => {});
			pending.push(parsed);
			pendingBytes += mails[next++].length;
		}
		yield* pending.splice(0, 1);
		pendingBytes -= mail.length;
	}
}

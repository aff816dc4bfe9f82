import type { CharsetOptions, MessageHead } from './message';
import { parseHead } from './parseHead';
import { parseInThread } from './parseMessages';

/** Real header blocks are seldom larger. A forged one of 256 KB would hold up the event loop. */
const INLINE_BYTES = 32 * 1024;

/** Reads a header block that a server sent: a large one in the parser's thread, as a mail. */
export async function parseHeaders(bytes: Buffer, charset: CharsetOptions): Promise<MessageHead> {
	if (bytes.length <= INLINE_BYTES) return parseHead(bytes, charset);
	const options = { bodyType: 'text', detailed: false, unpackAttachedMessages: false } as const;
	return await parseInThread(bytes, { ...charset, ...options });
}

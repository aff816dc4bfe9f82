import type { CharsetOptions, MessageHead } from './message';
import { parseHead } from './parseHead';
import { parseInThread } from './parseMessages';

/** Real header blocks are seldom larger. A forged one of 256 KB would hold up the event loop. */
export const INLINE_HEADER_BYTES = 32 * 1024;

/** Reads a header block that a server sent: a large one in the parser's thread, as a mail. */
export async function parseHeaders(bytes: Buffer, charset: CharsetOptions): Promise<MessageHead> {
	if (bytes.length <= INLINE_HEADER_BYTES) return parseHead(bytes, charset);
	return await parseInThread(bytes, charset);
}

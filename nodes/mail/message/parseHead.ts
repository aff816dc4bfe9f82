import { readHeaderBlock } from './header/headerBlock';
import { readHead } from './header/readHead';
import { LIMITS } from './limits';
import type { CharsetOptions, MessageHead } from './message';
import { mendSavedMail } from './mime/mendSavedMail';
import { Reading } from './Reading';

/** Takes a whole mail or its header block. Only the body can show some kinds, such as `calendar`. */
export function parseHead(bytes: Buffer, options: CharsetOptions): MessageHead {
	const start = mendSavedMail(bytes.subarray(0, LIMITS.headerBytes));
	return readHead(readHeaderBlock(start).headers, new Reading(options).charsets);
}

import type { BodyPart, Message, MessageHead, ParseOptions } from '../message';
import { headFromHeaders } from './header/head';
import { readHeaderBlock } from './header/headerBlock';
import { mendSavedMail } from './mime/part';
import { LIMITS, ParseContext } from './ParseContext';

/** Takes a whole mail or its header block. Only the body can show some kinds, such as `calendar`. */
export function parseHeadSync(bytes: Buffer, options: ParseOptions): MessageHead {
	const start = mendSavedMail(bytes.subarray(0, LIMITS.headerBytes));
	return headFromHeaders(readHeaderBlock(start).headers, new ParseContext(options).charsets);
}

export const NO_BODY: BodyPart = { contentType: '', content: '' };

/** What can be told of a mail that cannot be read whole: its head, and why. */
export function unreadableMessage(bytes: Buffer, options: ParseOptions, reason: string): Message {
	const detail = { text: '', html: '', newText: '', signature: '', bodyParts: [], bounce: null };
	return {
		...parseHeadSync(bytes, options),
		body: NO_BODY,
		files: [],
		...(options.detailed && { detail }),
		warnings: [],
		unreadable: reason,
	};
}

import type { BodyPart, Message, ParseOptions } from './message';
import { parseHead } from './parseHead';

export const NO_BODY: BodyPart = { contentType: '', content: '' };

/** What can be told of a mail that cannot be read whole: its head, and why. */
export function unreadableMessage(bytes: Buffer, options: ParseOptions, reason: string): Message {
	const detail = { text: '', html: '', newText: '', bodyParts: [], bounce: null };
	return {
		...parseHead(bytes, options),
		body: NO_BODY,
		files: [],
		...(options.detailed && { detail }),
		warnings: [],
		unreadable: reason,
	};
}

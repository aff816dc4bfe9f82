import { createHash } from 'node:crypto';

import type { BodyPart, Message, ParseOptions } from '../message';
import { Bodies, toBodyPart } from './content/Bodies';
import { partText } from './content/partText';
import { readContent } from './content/readContent';
import { headFromHeaders } from './header/head';
import { contentOf, leavesOf, mendSavedMail, type Part, readPart } from './mime/part';
import { newText } from './newText';
import { checkLimit, LimitExceeded, ParseContext } from './ParseContext';
import { NO_BODY, unreadableMessage } from './parseHeadSync';
import { readBounce } from './report/bounce';
import { kindFromParts } from './report/kind';

/** Parses on the calling thread. Bad mail gives a message that is `unreadable`, never an error. */
export function parseMessage(bytes: Buffer, options: ParseOptions): Message {
	try {
		return readMessage(bytes, options);
	} catch (error) {
		const { message } = error as Error;
		const reason =
			error instanceof LimitExceeded ? message : `The email could not be parsed: ${message}`;
		return unreadableMessage(bytes, options, reason);
	}
}

function readMessage(bytes: Buffer, options: ParseOptions): Message {
	checkLimit('messageBytes', bytes.length);
	const reading = new ParseContext(options);
	const root = readPart(mendSavedMail(bytes), reading);
	const content = readContent(root, reading, options.unpackAttachedMessages);
	const bodies = new Bodies(content);
	// The body comes before the head, as it has more text from which to guess a missing charset.
	const body = bodies.choose(options.bodyType);
	const head = headFromHeaders(root.headers, reading.charsets);
	const lacksPlainText = !body && options.bodyType === 'plainOnly';

	const message: Message = {
		...head,
		kind: kindFromParts(head, root),
		body: body ?? (lacksPlainText ? NO_BODY : firstTextFile(root, reading)),
		files: content.files,
		warnings: [],
		unreadable: lacksPlainText ? 'The email has no plain text part' : '',
	};
	if (options.detailed) {
		message.detail = {
			text: bodies.text,
			html: bodies.html,
			newText: newText(bodies.text, head.subject),
			bodyParts: content.texts.map(toBodyPart),
			bounce: readBounce(message, root, bodies.text, reading),
		};
		for (const file of message.files)
			file.sha256 = createHash('sha256').update(file.content).digest('hex');
	}
	return { ...message, warnings: [...reading.warnings] };
}

function firstTextFile(root: Part, reading: ParseContext): BodyPart {
	const part = leavesOf(root).find(({ type }) => type.startsWith('text/'));
	if (!part) return NO_BODY;
	return { contentType: part.type, content: partText(part, contentOf(part, reading), reading) };
}

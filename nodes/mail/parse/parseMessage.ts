import { createHash } from 'node:crypto';

import type { BodyPart, Message, ParseOptions } from '../message';
import { compactText, shorten } from './compactText';
import { Bodies, toBodyPart } from './content/Bodies';
import { readMail } from './content/Content';
import { headFromHeaders } from './header/head';
import type { Part } from './mime/part';
import { newText } from './newText';
import { checkLimit, ENCRYPTED, LimitExceeded, ParseContext } from './ParseContext';
import { NO_BODY, unreadableMessage } from './parseHeadSync';
import { readBounce } from './report/bounce';
import { kindFromParts } from './report/kind';
import { signatureOf } from './signature';

const PGP_LEAD_LENGTH = 500;

/**
 * From bytes to a message, on the calling thread: `mime/` cuts the bytes into a tree of parts,
 * `content/` sorts those into the body and the files, and `header/` and `report/` read the rest.
 * Bad mail gives a message that is `unreadable`, never an error.
 */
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
	const context = new ParseContext(options);
	const root = readMail(bytes, context, 0);
	if (!root) return unreadableMessage(bytes, options, 'The .msg file is damaged');
	const bodies = new Bodies(root);
	// The body comes before the head, as it has more text from which to guess a missing charset.
	const body = bodies.choose(options.bodyType ?? 'text');
	const head = headFromHeaders(root.headers, context.charsets);
	if ([bodies.texts.at(0), body].some(isPgpMessage)) context.unreadable ||= ENCRYPTED;
	const lacksPlainText = !body && options.bodyType === 'plainOnly';

	const message: Message = {
		...head,
		kind: kindFromParts(head, root, bodies),
		body: body ?? (lacksPlainText ? NO_BODY : firstTextFile(root)),
		files: bodies.files,
		warnings: [],
		unreadable: context.unreadable || (lacksPlainText ? 'The email has no plain text part' : ''),
	};
	if (context.unreadable) message.isSealed = true;
	if (options.detailed) {
		const ownText = newText(bodies.text, head);
		message.detail = {
			text: bodies.text,
			html: bodies.html,
			newText: ownText,
			signature: signatureOf(ownText, head.addresses.from.at(0)),
			bodyParts: bodies.texts.map(toBodyPart),
			bounce: readBounce(message, root, bodies.text),
		};
		const { compactLength } = options;
		if (compactLength !== undefined)
			message.detail.compactText = shorten(compactText(ownText, bodies, head), compactLength);
		for (const file of message.files)
			file.sha256 = createHash('sha256').update(file.content).digest('hex');
	}
	return { ...message, warnings: [...context.warnings] };
}

/** PGP without MIME. A gateway may have put a notice above it. */
function isPgpMessage(text?: BodyPart): boolean {
	return /^-----BEGIN PGP MESSAGE-----/m.test(text?.content.slice(0, PGP_LEAD_LENGTH) ?? '');
}

function firstTextFile({ leaves }: Part): BodyPart {
	const part = leaves.find(({ type }) => type.startsWith('text/'));
	return part ? { contentType: part.type, content: part.text() } : NO_BODY;
}

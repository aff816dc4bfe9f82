import { randomUUID } from 'node:crypto';
import { isAbsolute } from 'node:path';
import type { IDataObject } from 'n8n-workflow';

import { listed, oneLine, type Original, threadOf } from '../../mail/compose/original';
import type { Header, OutgoingFile } from '../../mail/compose/outgoingMail';
import { MailError } from '../../mail/errors';
import { bodyAsHtml } from '../../mail/html';
import type { BodyPart } from '../../mail/message';
import { BODY_PROPERTY } from '../../shared/emailItem/forAnswering';
import { switchField } from '../../shared/parameters/plainFields';
import { readText } from '../../shared/parameters/readValue';
import { readFrom, readTo } from '../items/finishDraft';
import type { ItemFiles } from '../items/ItemFiles';
import {
	assertSawThisNode,
	keySourceOf,
	readOriginal,
	readOriginalBody,
	readReceived,
} from '../items/receivedItem';
import { readBody } from '../items/text';
import { fromField, messageFields, messageIdField, toField } from './fields';
import type { SendOperation } from './operation';
import { composingOptions } from './options';

/**
 * Each forward ends its References with a mark that names the forwarder. That header is in every
 * received item, and it survives servers that replace the Message-ID.
 */
const MARK_DOMAIN = '@forwarded.invalid>';

const isMark = (id: string): boolean => id.endsWith(MARK_DOMAIN);

export const forward: SendOperation = {
	option: {
		name: 'Forward',
		value: 'forward',
		action: 'Forward a received email',
		description: 'Send each received email on, with its attachments',
	},
	fields: [fromField, { ...toField, required: true }, ...messageFields, messageIdField],
	options: [
		switchField('attachOriginal', 'Attach Original', {
			description:
				"Whether to attach the email as an .eml file. Receive it with 'Include Original'.",
		}),
		switchField('includeAutomatic', 'Forward Bounces', {
			description: 'Whether to forward bounces too, which can start a loop',
		}),
		...composingOptions,
	],

	async readDraft(input) {
		const { get, isOn } = input;
		const { nodeTag } = input.sending;
		const email = await readReceived(input, true);
		const { json } = email;
		const original = readOriginal(email);
		const why = whyNotForwarded(original, nodeTag, isOn('options.includeAutomatic'));
		if (why) return { skipped: `Not forwarded, as the email is ${why}`, reason: 'loopGuard' };
		if (json.unreadable) {
			const message = `The email was not received whole: ${readText(json.unreadable)}`;
			throw new MailError('INVALID_INPUT', message, {
				advice:
					"Forward it from a mail program, or keep such emails away with an If node on 'unreadable'.",
			});
		}

		const draft = {
			addresses: { from: readFrom(input), to: readTo(input) },
			subject: `Fwd: ${oneLine(original.subject).replace(/^(?:fwd?: *)+/i, '')}`.trim(),
			body: await readBody(get('contentType'), get('message')),
			headers: forwardHeaders(original, nodeTag),
		};
		const ofEmail = input.files.of(email.binary);
		if (isOn('options.attachOriginal')) {
			const files = [await originalFile(ofEmail)];
			return { ...draft, files, keySource: keySourceOf(email, input) };
		}
		const files = await attachments(json, ofEmail);
		const body = await readOriginalBody(email, input);
		// An email that is really empty still has a content type.
		if (!body.contentType && !body.content && files.length === 0) {
			throw new MailError('INVALID_INPUT', "The item does not hold the email's body", {
				advice: "Receive it without 'Headers Only'.",
			});
		}
		const isWhole =
			'html' in json || body.contentType === 'text/html' || BODY_PROPERTY in email.binary;
		if (!isWhole) assertSawThisNode(email, input);
		// With one item for each attachment, several items share an `id`.
		const fileList = files.map(({ fileName, size }) => ` ${fileName} ${size}`).join('');
		return {
			...draft,
			keySource: keySourceOf(email, input, fileList),
			quote: (note) => withOriginal(note, original, body),
			files,
			quotedImages: await ofEmail.receivedImages(json),
		};
	},
};

/** The marks at the end of References. A reply adds a real ID after them, and so has none there. */
function closingMarks({ references }: Original): string[] {
	return references.slice(references.findLastIndex((id) => !isMark(id)) + 1);
}

function whyNotForwarded(
	original: Original,
	forwarder: string,
	withBounces: boolean,
): string | undefined {
	const { kind, references } = original;
	const marks =
		kind === 'autoReply' || kind === 'notification' ? references : closingMarks(original);
	if (marks.some((id) => isMark(id) && id.startsWith(`<${forwarder}.`))) {
		return 'a forward of this node that came back, or an automatic answer to one';
	}
	// The bounce of a forward would be forwarded, and bounce again.
	return kind === 'bounce' && !withBounces ? 'a bounce' : undefined;
}

function forwardHeaders(original: Original, forwarder: string): Header[] {
	const thread = threadOf(original);
	const passed = closingMarks(original).filter((id) => thread.includes(id));
	const mark = `<${forwarder}.${randomUUID().slice(0, 8)}${MARK_DOMAIN}`;
	return [['References', [...thread.filter((id) => !isMark(id)), ...passed, mark].join(' ')]];
}

/** The note, then the original under its main headers. If either is HTML, the result is. */
function withOriginal(note: BodyPart, original: Original, body: BodyPart): BodyPart {
	const { from, to, cc } = original.addresses;
	const fields = Object.entries({
		From: listed(from),
		Date: original.date,
		Subject: oneLine(original.subject),
		To: listed(to),
		Cc: listed(cc),
	}).flatMap(([name, value]) => (value ? `${name}: ${value}` : []));
	const heading = ['---------- Forwarded message ----------', ...fields].join('\n');
	const parts = [note, { contentType: 'text/plain', content: heading }, body].filter(
		({ content }) => content !== '',
	);
	return parts.some(({ contentType }) => contentType === 'text/html')
		? { contentType: 'text/html', content: parts.map(bodyAsHtml).join('\n') }
		: { contentType: 'text/plain', content: parts.map(({ content }) => content).join('\n\n') };
}

async function originalFile(files: ItemFiles): Promise<OutgoingFile> {
	const file = files.properties.includes('raw') && (await files.find('raw'));
	if (file) return { ...file, fileName: 'original.eml', contentType: 'message/rfc822' };
	throw new MailError('ATTACHMENT_MISSING', 'The item does not hold the original email', {
		advice: "Turn on the option 'Include Original' in the node that receives it.",
	});
}

/** The email's binaries, else the saved files whose paths the item lists. Lost files are an error. */
async function attachments(json: IDataObject, files: ItemFiles): Promise<OutgoingFile[]> {
	const properties = files.properties.filter((name) => /^attachment_\d+$/.test(name));
	if (properties.length > 0) return await files.named(properties);
	const stored = readText(json.attachments);
	// A bare name is the outsider's choice, and must not pick a file from the directory.
	if (stored !== '' && !isAbsolute(stored)) throw files.missing(stored);
	return await files.named(stored);
}

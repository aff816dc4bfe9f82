import { isAbsolute } from 'node:path';

import {
	cameBack,
	forwardHeaders,
	forwardHeldBack,
	forwardSubject,
	withOriginal,
} from '../../mail/compose/forward';
import type { OutgoingFile } from '../../mail/compose/outgoingMail';
import { MailError } from '../../mail/errors';
import { readSwitch, readText } from '../../shared/parameters/readValue';
import { readAddresses } from '../items/addressList';
import type { ItemInput } from '../items/draft';
import { readFrom } from '../items/finishDraft';
import { readOriginal, receivedImages } from '../items/receivedItem';
import { readBody } from '../items/text';
import type { SendOperation } from './description';
import { fromField, messageFields, toField } from './fields';

export const forward: SendOperation = {
	option: {
		name: 'Forward',
		value: 'forward',
		action: 'Forward an email',
		description: 'Send each received email on, with its attachments',
	},
	fields: [fromField, { ...toField, required: true }, ...messageFields],
	options: [
		{
			displayName: 'Attach Original',
			name: 'attachOriginal',
			type: 'boolean',
			default: false,
			description:
				"Whether to attach the received email as an .eml file in place of quoting it. The receiving node needs 'Include Original'.",
		},
		{
			displayName: 'Forward Bounces',
			name: 'includeAutomatic',
			type: 'boolean',
			default: false,
			description:
				'Whether to forward bounces too. A forward that bounces can then go round without end.',
		},
	],

	async readDraft(input) {
		const { json, get, nodeTag } = input;
		const original = readOriginal(json);
		const skipped =
			cameBack(original, nodeTag) ??
			(!readSwitch(get('options.includeAutomatic'), 'Forward Bounces') &&
				forwardHeldBack(original));
		if (skipped) return { skipped };
		if (json.unreadable) throw notWhole(readText(json.unreadable));

		const draft = {
			addresses: { from: readFrom(input), to: readAddresses(get('to'), 'To Email') },
			subject: forwardSubject(original),
			body: readBody(get('contentType'), get('message')),
			headers: forwardHeaders(original, nodeTag),
			answers: readText(json.id),
		};
		if (readSwitch(get('options.attachOriginal'), 'Attach Original'))
			return { ...draft, files: [await originalFile(input)] };
		const files = await attachments(input);
		// An email that is really empty still has a content type.
		if (!original.body.contentType && !original.body.content && files.length === 0) throw noBody();
		return {
			...draft,
			// With one item for each attachment, several items share an `id`.
			answers:
				draft.answers &&
				[draft.answers, ...files.flatMap((file) => [file.fileName, file.size])].join(' '),
			quote: (note) => withOriginal(note, original),
			files,
			quotedImages: await receivedImages(input),
		};
	},
};

function notWhole(reason: string): MailError {
	return new MailError('INVALID_INPUT', `The email was not received whole: ${reason}`, {
		advice:
			"Forward it from a mail program, or keep such emails away with an If node on 'unreadable'.",
	});
}

function noBody(): MailError {
	return new MailError('INVALID_INPUT', "The item does not hold the email's body", {
		advice: "Receive it without 'Headers Only', and pass on its fields message and contentType.",
	});
}

async function originalFile({ files }: ItemInput): Promise<OutgoingFile> {
	const file = files.properties.includes('raw') && (await files.find('raw'));
	if (file) return { ...file, fileName: 'original.eml', contentType: 'message/rfc822' };
	throw new MailError('ATTACHMENT_MISSING', 'The item does not hold the original email', {
		advice: "Turn on the option 'Include Original' in the node that receives it.",
	});
}

/** Going by `attachments` as well makes it an error when a node in between has dropped the files. */
async function attachments({ json, files }: ItemInput): Promise<OutgoingFile[]> {
	const properties = files.properties.filter((name) => /^attachment_\d+$/.test(name));
	if (properties.length > 0) return await files.named(properties);
	const stored = readText(json.attachments);
	// A bare name is the outsider's choice, and must not pick a file from the directory.
	if (stored !== '' && !isAbsolute(stored)) throw files.missing(stored);
	return await files.named(stored);
}

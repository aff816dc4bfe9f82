import { isAbsolute } from 'node:path';
import type { IDataObject } from 'n8n-workflow';

import {
	cameBack,
	forwardHeaders,
	forwardHeldBack,
	forwardSubject,
	withOriginal,
} from '../../mail/compose/forward';
import type { OutgoingFile } from '../../mail/compose/outgoingMail';
import { MailError } from '../../mail/errors';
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
		const skipped =
			cameBack(original, nodeTag) ??
			(!isOn('options.includeAutomatic') && forwardHeldBack(original));
		if (skipped) return { skipped, reason: 'loopGuard' };
		if (json.unreadable) {
			const message = `The email was not received whole: ${readText(json.unreadable)}`;
			throw new MailError('INVALID_INPUT', message, {
				advice:
					"Forward it from a mail program, or keep such emails away with an If node on 'unreadable'.",
			});
		}

		const draft = {
			addresses: { from: readFrom(input), to: readTo(input) },
			subject: forwardSubject(original),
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

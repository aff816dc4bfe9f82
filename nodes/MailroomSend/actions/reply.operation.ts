import {
	replyHeaders,
	replyHeldBack,
	replyRecipients,
	replySubject,
	withQuote,
} from '../../mail/compose/reply';
import { readSwitch, readText } from '../../shared/parameters/readValue';
import { checkAddress, readAddresses } from '../items/addressList';
import { readFrom } from '../items/finishDraft';
import { readOriginal } from '../items/receivedItem';
import { readBody } from '../items/text';
import type { SendOperation } from './description';
import { attachmentsField, fromField, messageFields } from './fields';

export const reply: SendOperation = {
	option: {
		name: 'Reply',
		value: 'reply',
		action: 'Reply to an email',
		description: 'Answer each received email in its thread',
	},
	fields: [fromField, ...messageFields, attachmentsField],
	options: [
		{
			displayName: 'Answer Automatic Emails',
			name: 'includeAutomatic',
			type: 'boolean',
			default: false,
			description:
				'Whether to answer bounces, auto-replies and mailing lists too. Two workflows can then answer each other without end.',
		},
		{
			displayName: 'Own Addresses',
			name: 'ownAddresses',
			type: 'string',
			default: '',
			placeholder: 'e.g. help@example.com, sales@example.com',
			description: "Addresses that Reply All leaves out, beside the sender's and the credential's",
		},
		{
			displayName: 'Quote Original',
			name: 'quoteOriginal',
			type: 'boolean',
			default: false,
			description: "Whether to put the received email's text below the message",
		},
		{
			displayName: 'Reply All',
			name: 'replyAll',
			type: 'boolean',
			default: false,
			description: "Whether the received email's other recipients get a copy",
		},
	],

	async readDraft(input) {
		const { json, get, files, accountAddress } = input;
		const original = readOriginal(json);
		const skipped =
			!readSwitch(get('options.includeAutomatic'), 'Answer Automatic Emails') &&
			replyHeldBack(original);
		if (skipped) return { skipped };

		const from = readFrom(input);
		const others = readAddresses(get('options.ownAddresses'), 'Own Addresses');
		const own = [...from, ...others, ...(accountAddress ? [accountAddress] : [])];
		const { to, cc } = replyRecipients(
			original,
			own,
			readSwitch(get('options.replyAll'), 'Reply All'),
		);
		const body = readBody(get('contentType'), get('message'));
		const label = "the received email's addresses";
		return {
			addresses: {
				from,
				to: to.map((address) => checkAddress(address, label)),
				cc: cc.map((address) => checkAddress(address, label)),
			},
			subject: replySubject(original),
			body,
			quote: readSwitch(get('options.quoteOriginal'), 'Quote Original')
				? (answer) => withQuote(answer, original)
				: undefined,
			files: await files.named(get('attachments')),
			headers: replyHeaders(original),
			answers: readText(json.id),
		};
	},
};

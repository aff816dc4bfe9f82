import type { INodeProperties } from 'n8n-workflow';

import { switchField, textField } from '../nodes/shared/parameters/plainFields';

const whenSigning = { show: { dkim: [true] } };

export const sendingFields: INodeProperties[] = [
	textField('allowedRecipients', 'Allowed Recipients', {
		typeOptions: { rows: 2 },
		placeholder: 'e.g. @example.com, ann@example.org',
		hint: 'Optional. Keeps an AI Agent or a test from writing to anyone else.',
		description: 'The only addresses and exact @domains that it sends to. Drafts are not checked.',
	}),
	switchField('dkim', 'Sign With DKIM', {
		description: 'Whether to sign each email. Not needed where the server signs them.',
	}),
	textField('dkimDomain', 'DKIM Domain', {
		placeholder: 'e.g. example.com',
		required: true,
		displayOptions: whenSigning,
	}),
	textField('dkimSelector', 'DKIM Selector', {
		placeholder: 'e.g. mail',
		description: 'What stands before ._domainkey in the name of the DNS record',
		required: true,
		displayOptions: whenSigning,
	}),
	{
		displayName: 'DKIM Private Key',
		name: 'dkimPrivateKey',
		type: 'string',
		typeOptions: { password: true },
		default: '',
		description: 'An RSA key in PEM format, without a passphrase',
		required: true,
		displayOptions: whenSigning,
	},
];

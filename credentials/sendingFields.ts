import type { INodeProperties } from 'n8n-workflow';

const whenSigning = { show: { dkim: [true] } };

export const sendingFields: INodeProperties[] = [
	{
		displayName: 'Allowed Recipients',
		name: 'allowedRecipients',
		type: 'string',
		typeOptions: { rows: 2 },
		default: '',
		placeholder: 'e.g. @example.com, ann@example.org',
		hint: 'Optional. Keeps an AI Agent or a test from writing to anyone else.',
		description:
			'The only addresses and exact @domains that this credential sends to. Drafts are not checked.',
	},
	{
		displayName: 'Sign With DKIM',
		name: 'dkim',
		type: 'boolean',
		default: false,
		description:
			'Whether to sign the emails that are sent. Not needed where the server signs them.',
	},
	{
		displayName: 'DKIM Domain',
		name: 'dkimDomain',
		type: 'string',
		default: '',
		placeholder: 'e.g. example.com',
		required: true,
		displayOptions: whenSigning,
	},
	{
		displayName: 'DKIM Selector',
		name: 'dkimSelector',
		type: 'string',
		default: '',
		placeholder: 'e.g. mail',
		description: 'What stands before ._domainkey in the name of the DNS record',
		required: true,
		displayOptions: whenSigning,
	},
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

import type { INodeProperties, INodePropertyOptions } from 'n8n-workflow';

import type { Protocol } from '../nodes/mail/net/account';
import { type Preset, presets, tlsPorts } from '../nodes/mail/net/presets';
import { choiceField, switchField, textField } from '../nodes/shared/parameters/plainFields';

export const customOnly = { show: { provider: ['custom'] } };

export const securityChoices: INodePropertyOptions[] = [
	{ name: 'TLS', value: 'tls', description: 'Encrypted from the start. Often called SSL.' },
	{
		name: 'STARTTLS',
		value: 'starttls',
		description: 'Switches to TLS before signing in, and fails if the server cannot',
	},
	{ name: 'None', value: 'none', description: 'The password and the emails travel unencrypted' },
];

const usualPorts: Record<Protocol, string> = {
	imap: 'Usually 993 with TLS, and 143 otherwise',
	pop3: 'Usually 995 with TLS, and 110 otherwise',
	smtp: 'Usually 465 with TLS, 587 with STARTTLS, and 25 for a relay',
};

/** Host, Port and Security, in that order. */
export function addressFields(protocol: Protocol): INodeProperties[] {
	return [
		textField('host', 'Host', {
			placeholder: `e.g. ${protocol}.example.com`,
			required: true,
			displayOptions: customOnly,
		}),
		{
			displayName: 'Port',
			name: 'port',
			type: 'number',
			default: tlsPorts[protocol],
			hint: usualPorts[protocol],
			displayOptions: customOnly,
		},
		choiceField('security', 'Security', { options: securityChoices, displayOptions: customOnly }),
	];
}

function passwordNotice(provider: string, { name, appPasswordPlace }: Preset): INodeProperties {
	return {
		displayName: appPasswordPlace
			? `${name} needs an app password. Make one ${appPasswordPlace}.`
			: 'Microsoft takes no passwords for IMAP and POP3, and by default none for SMTP. Use a Mailroom OAuth2 credential.',
		name: `${provider}Notice`,
		type: 'notice',
		default: '',
		displayOptions: { show: { provider: [provider] } },
	};
}

export function serverFields(protocol: Protocol): INodeProperties[] {
	const providers = Object.entries(presets).filter(([, { servers }]) => servers[protocol]);
	return [
		choiceField('provider', 'Provider', {
			options: [
				{ name: 'Custom', value: 'custom' },
				...providers.map(([value, { name }]) => ({ name, value })),
			],
			description: 'A provider supplies the host, port and security',
		}),
		...providers.map(([value, preset]) => passwordNotice(value, preset)),
		...addressFields(protocol),
	];
}

export const passwordFields: INodeProperties[] = [
	textField('user', 'User', { placeholder: 'e.g. name@example.com', required: true }),
	textField('password', 'Password', { typeOptions: { password: true }, required: true }),
];

export const caCertificateField = textField('caCertificate', 'CA Certificate', {
	typeOptions: { rows: 2 },
	placeholder: 'e.g. -----BEGIN CERTIFICATE-----',
	description: "For a private or self-signed certificate: the authority's, in PEM format",
	displayOptions: customOnly,
});

export const trustFields: INodeProperties[] = [
	caCertificateField,
	switchField('allowUnauthorizedCerts', 'Ignore Certificate Issues (Insecure)', {
		description: 'Whether to skip verification, which lets others pose as the server',
		displayOptions: customOnly,
	}),
];

export const trustedCheckerField = textField('trustedChecker', 'Trusted Checker', {
	placeholder: 'e.g. mx.example.com',
	hint: 'Optional. Lets workflows tell real senders from forged ones.',
	description:
		'The name that begins the topmost Authentication-Results header of an email from outside',
	displayOptions: customOnly,
});

export function mailboxFields(protocol: Protocol): INodeProperties[] {
	return [...serverFields(protocol), ...passwordFields, ...trustFields, trustedCheckerField];
}

const neededToSign = { required: true, displayOptions: { show: { dkim: [true] } } };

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
	textField('dkimDomain', 'DKIM Domain', { placeholder: 'e.g. example.com', ...neededToSign }),
	textField('dkimSelector', 'DKIM Selector', {
		placeholder: 'e.g. mail',
		description: 'What stands before ._domainkey in the name of the DNS record',
		...neededToSign,
	}),
	textField('dkimPrivateKey', 'DKIM Private Key', {
		typeOptions: { password: true },
		description: 'An RSA key in PEM format, without a passphrase',
		...neededToSign,
	}),
];

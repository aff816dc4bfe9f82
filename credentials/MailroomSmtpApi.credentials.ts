import type { Icon, ICredentialType, INodeProperties } from 'n8n-workflow';

import { choiceField, numberField, textField } from '../nodes/shared/parameters/plainFields';
import {
	customOnly,
	passwordFields,
	securityChoices,
	sendingFields,
	serverFields,
	trustFields,
} from './fields';

const forPopBeforeSmtp = { show: { login: ['popBeforeSmtp'] } };

// eslint-disable-next-line @n8n/community-nodes/credential-test-required -- testedBy is in shared/account/fields.ts
export class MailroomSmtpApi implements ICredentialType {
	name = 'mailroomSmtpApi';

	displayName = 'Mailroom SMTP API';

	icon: Icon = { light: 'file:../icons/mailroom.svg', dark: 'file:../icons/mailroom.dark.svg' };

	documentationUrl = 'https://www.npmjs.com/package/n8n-nodes-mailroom';

	properties: INodeProperties[] = [
		...serverFields('smtp'),
		choiceField('login', 'Sign-In', {
			options: [
				{ name: 'Password', value: 'password' },
				{ name: 'None', value: 'none', description: 'For a relay that trusts this machine' },
				{
					name: 'POP Before SMTP',
					value: 'popBeforeSmtp',
					description: 'Signs in to a POP3 server first, which opens the SMTP server for a while',
				},
			],
		}),
		...passwordFields.map((field) => ({ ...field, displayOptions: { hide: { login: ['none'] } } })),
		textField('popHost', 'POP3 Host', {
			placeholder: 'e.g. pop3.example.com',
			hint: 'Leave empty if it is the SMTP host',
			displayOptions: forPopBeforeSmtp,
		}),
		numberField('popPort', 'POP3 Port', { default: 110, displayOptions: forPopBeforeSmtp }),
		choiceField('popSecurity', 'POP3 Security', {
			options: securityChoices,
			default: 'starttls',
			displayOptions: forPopBeforeSmtp,
		}),
		textField('clientName', 'Client Name', {
			placeholder: 'e.g. n8n.example.com',
			hint: "Optional. Some relays, such as Google's, refuse a machine that has no name in your domain.",
			description: 'The name with which n8n greets the server (EHLO)',
			displayOptions: customOnly,
		}),
		...trustFields,
		...sendingFields,
	];
}

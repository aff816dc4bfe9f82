import type { Icon, ICredentialType, INodeProperties } from 'n8n-workflow';

import type { Protocol } from '../nodes/mail/net/account';
import { oAuth2AccountFields } from './oAuth2AccountFields';
import { oAuth2ClientFields } from './oAuth2ClientFields';
import { sendingFields } from './sendingFields';
import {
	addressFields,
	caCertificateField,
	encryptedChoices,
	trustedCheckerField,
} from './serverFields';

function customServerFields(protocol: Protocol): INodeProperties[] {
	const [host, port, security] = addressFields(protocol);
	return [
		{ ...host, required: false, hint: 'Leave empty if you do not use this protocol' },
		port,
		{ ...security, options: encryptedChoices },
	].map((field) => ({
		...field,
		displayName: `${protocol.toUpperCase()} ${field.displayName}`,
		name: `${protocol}${field.displayName}`,
	}));
}

export class MailroomOAuth2Api implements ICredentialType {
	name = 'mailroomOAuth2Api';

	displayName = 'Mailroom OAuth2 API';

	extends = ['mailroomAccountApi', 'oAuth2Api'];

	icon: Icon = { light: 'file:../icons/mailroom.svg', dark: 'file:../icons/mailroom.dark.svg' };

	documentationUrl = 'https://www.npmjs.com/package/n8n-nodes-mailroom';

	properties: INodeProperties[] = [
		...oAuth2AccountFields,
		...oAuth2ClientFields,
		...customServerFields('imap'),
		...customServerFields('pop3'),
		...customServerFields('smtp'),
		caCertificateField,
		trustedCheckerField,
		...sendingFields,
	];
}

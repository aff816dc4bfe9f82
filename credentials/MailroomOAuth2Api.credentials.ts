import type { Icon, ICredentialType, INodeProperties } from 'n8n-workflow';

import type { Protocol } from '../nodes/mail/net/account';
import { addressFields, caCertificateField, sendingFields, trustedCheckerField } from './fields';
import { MailroomAccountApi } from './MailroomAccountApi.credentials';
import { oAuth2ClientFields } from './oAuth2ClientFields';

function customServerFields(protocol: Protocol): INodeProperties[] {
	const [host, port, security] = addressFields(protocol);
	return [
		{ ...host, required: false, hint: 'Leave empty if you do not use this protocol' },
		port,
		// A token is sent only over TLS.
		{ ...security, options: security.options!.filter(({ name }) => name !== 'None') },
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
		...new MailroomAccountApi().properties,
		...oAuth2ClientFields,
		...customServerFields('imap'),
		...customServerFields('pop3'),
		...customServerFields('smtp'),
		caCertificateField,
		trustedCheckerField,
		...sendingFields,
	];
}

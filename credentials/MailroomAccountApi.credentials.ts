import type { Icon, ICredentialType, INodeProperties } from 'n8n-workflow';

import { oAuth2AccountFields } from './oAuth2AccountFields';

/**
 * Nobody creates one of these. n8n lays out a form in the order of the types that it extends, so
 * this is what puts Provider above the OAuth2 fields that depend on it.
 */
// eslint-disable-next-line @n8n/community-nodes/credential-test-required -- no node uses it
export class MailroomAccountApi implements ICredentialType {
	name = 'mailroomAccountApi';

	displayName = 'Mailroom Account API';

	hidden = true;

	icon: Icon = { light: 'file:../icons/mailroom.svg', dark: 'file:../icons/mailroom.dark.svg' };

	documentationUrl = 'https://www.npmjs.com/package/n8n-nodes-mailroom';

	properties: INodeProperties[] = oAuth2AccountFields;
}

import type { Icon, ICredentialType, INodeProperties } from 'n8n-workflow';

import { mailboxFields } from './fields';

// eslint-disable-next-line @n8n/community-nodes/credential-test-required -- testedBy is in shared/account/fields.ts
export class MailroomImapApi implements ICredentialType {
	name = 'mailroomImapApi';

	displayName = 'Mailroom IMAP API';

	icon: Icon = { light: 'file:../icons/mailroom.svg', dark: 'file:../icons/mailroom.dark.svg' };

	documentationUrl = 'https://www.npmjs.com/package/n8n-nodes-mailroom';

	properties: INodeProperties[] = mailboxFields('imap');
}

import { NodeHelpers } from 'n8n-workflow';
import type { INodeProperties } from 'n8n-workflow';

import {
	imapOnly,
	mailboxAuthenticationFields,
	smtpCredentials,
} from '../../../../nodes/shared/account/fields';

const folder: INodeProperties = {
	displayName: 'Folder',
	name: 'folder',
	type: 'string',
	default: '',
	displayOptions: imapOnly,
};

test.each([
	[{}, true],
	[{ authentication: 'builtIn' }, true],
	[{ authentication: 'oAuth2' }, true],
	[{ authentication: 'imap', protocol: 'pop3' }, true],
	[{ authentication: 'oAuth2', protocol: 'pop3' }, false],
	[{ authentication: 'pop3' }, false],
])('with %j, an IMAP field is kept: %s', (parameters, kept) => {
	const fields = [...mailboxAuthenticationFields, folder];
	const saved = { ...parameters, folder: 'Archive' };
	const loaded = NodeHelpers.getNodeParameters(fields, saved, true, false, null, null);
	expect(loaded?.folder).toBe(kept ? 'Archive' : undefined);
});

test.each([
	['smtp', 'none', ['mailroomSmtpApi']],
	['smtp', 'sent', ['mailroomSmtpApi', 'mailroomImapApi']],
	['builtIn', 'drafts', ['smtp', 'mailroomImapApi']],
	['oAuth2', 'sent', ['mailroomOAuth2Api']],
])('sending by %s and saving to %s asks for %j', (authentication, saveTo, types) => {
	const asked = smtpCredentials.filter((credential) =>
		NodeHelpers.displayParameter({ authentication, saveTo }, credential, null, null),
	);
	expect(asked.map(({ name }) => name)).toEqual(types);
});

import { NodeHelpers } from 'n8n-workflow';
import type { INodeProperties } from 'n8n-workflow';

import { imapOnly, mailboxAuthenticationFields } from '../../../../nodes/shared/account/fields';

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

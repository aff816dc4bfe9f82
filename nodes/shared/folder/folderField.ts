import type { INodeProperties } from 'n8n-workflow';

import { imapOnly } from '../account/fields';

const INBOX = { mode: 'list', value: 'INBOX', cachedResultName: 'INBOX' };

/** A folder picked from the account's list, or typed. The node needs `listSearch` in `methods`. */
export function folderField(
	name: string,
	displayName: string,
	overrides: Partial<INodeProperties> = {},
): INodeProperties {
	return {
		displayName,
		name,
		type: 'resourceLocator',
		default: INBOX,
		modes: [
			{
				displayName: 'From List',
				name: 'list',
				type: 'list',
				typeOptions: { searchListMethod: 'searchFolders', searchable: true },
			},
			{ displayName: 'By Path', name: 'path', type: 'string', placeholder: 'e.g. Archive/2026' },
		],
		...overrides,
	};
}

/**
 * The folder to take email from. n8n drops the value of a field that does not apply, and a POP3 node
 * that names Archive would then empty the inbox. So POP3 keeps the value, in order to refuse it, and
 * shows it for as long as it is not INBOX.
 */
export function mailboxFolderFields(overrides: Partial<INodeProperties> = {}): INodeProperties[] {
	const field = folderField('folder', 'Folder', overrides);
	const onImap = { authentication: ['imap', 'builtIn'], protocol: ['imap'] };
	return [
		{ ...field, displayOptions: imapOnly },
		{
			displayName: 'Folder',
			name: 'folder',
			type: 'hidden',
			default: { __rl: true, ...INBOX },
			displayOptions: { hide: onImap },
		},
		{
			...field,
			hint: 'POP3 has only INBOX',
			// Under the key `folder`, n8n would take the rule for a circular one.
			displayOptions: { hide: { ...onImap, 'folder.value': ['INBOX'] } },
		},
	];
}

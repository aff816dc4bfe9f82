import type { INodeProperties } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import { imapOnly } from '../account/fields';
import { readList } from './readValue';

export const NO_FOLDER = { mode: 'list', value: '' };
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
		required: true,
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
 * shows it for as long as it names another folder than INBOX.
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
			required: false,
			hint: 'POP3 has only INBOX',
			// Under the key `folder`, n8n would take the rule for a circular one.
			displayOptions: { hide: { ...onImap, 'folder.value': ['INBOX', ''] } },
		},
	];
}

/**
 * The path in a folder field, or `''`. A picked path is the server's own, spaces and all. A locator
 * that was written by hand may lack n8n's `__rl` mark.
 */
export function readFolder(value: unknown): string {
	if (typeof value !== 'object' || value === null) return String(value ?? '').trim();
	const locator = value as { mode?: string; value?: unknown };
	const path = String(locator.value ?? '');
	return locator.mode === 'list' ? path : path.trim();
}

/** The value of `mailboxFolderFields`. POP3 has one folder, so there it need not be named. */
export function readMailboxFolder(field: unknown, { protocol }: { protocol: string }): string {
	return protocol === 'pop3' ? readFolder(field) || 'INBOX' : readNamedFolder(field, 'Folder');
}

/** An expression that gives nothing must not come to mean INBOX. */
export function readNamedFolder(field: unknown, label: string, itemIndex?: number): string {
	const folder = readFolder(field);
	if (folder !== '') return folder;
	const item = itemIndex === undefined ? '' : ` for item ${itemIndex}`;
	throw new MailError('INVALID_SETTING', `'${label}' is empty${item}`, {
		advice: 'Choose a folder, or enter its path.',
	});
}

/** A list of folders. A path in quotation marks can hold commas. */
export function readFolderList(value: unknown): string[] {
	if (typeof value !== 'string') return readList(value);
	const parts = value.split(/(?<=^|[,;\n])\s*["“„]([^"“”]+)["“”]\s*(?=[,;\n]|$)/);
	return parts.flatMap((part, index) => (index % 2 === 1 ? part : readList(part)));
}

import type { INodeProperties } from 'n8n-workflow';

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
		default: { mode: 'list', value: 'INBOX', cachedResultName: 'INBOX' },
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

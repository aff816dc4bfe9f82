import type { ILoadOptionsFunctions, INodeListSearchResult } from 'n8n-workflow';

import { holdsMail, listFolders } from '../../mail/imap/list';
import { AccountSession } from '../../mail/mailbox/AccountSession';
import { connectionContext } from '../account/connectionContext';
import { readMailboxAccount } from '../account/readAccount';
import { toNodeError } from '../nodeError';
import { readFolder } from './folderField';

const FOLDER_FIELDS = ['folder', 'moveTo', 'copyTo', 'errorFolder'];

async function searchFolders(
	this: ILoadOptionsFunctions,
	filter = '',
): Promise<INodeListSearchResult> {
	const paths = await folderPaths(this).catch((error: unknown) => {
		throw toNodeError(this.getNode(), error);
	});
	// When the credential changes, the editor clears a picked folder that this list lacks, and an
	// empty Folder can mean the inbox. So the list keeps it, and the node then fails on its name.
	const missing = pickedFolders(this).filter((path) => !paths.includes(path));
	const wanted = filter.trim().toLowerCase();
	const results = [
		...paths.map((path) => ({ name: path, value: path })),
		...missing.map((path) => ({ name: `${path} (not in this account)`, value: path })),
	];
	return { results: results.filter(({ value }) => value.toLowerCase().includes(wanted)) };
}

function pickedFolders(host: ILoadOptionsFunctions): string[] {
	const { options, ...fields } = host.getCurrentNodeParameters() ?? {};
	const values: Record<string, unknown> = { ...fields, ...Object(options) };
	const picked = FOLDER_FIELDS.filter((name) => Object(values[name]).mode === 'list');
	return [...new Set(picked.map((name) => readFolder(values[name])))].filter(Boolean);
}

async function folderPaths(host: ILoadOptionsFunctions): Promise<string[]> {
	const account = await readMailboxAccount(host);
	if (account.protocol === 'pop3') return ['INBOX'];
	const session = new AccountSession(account, connectionContext(host, { trace: false }));
	try {
		return (await listFolders(await session.imap())).filter(holdsMail).map(({ path }) => path);
	} finally {
		await session.close();
	}
}

export const listSearch = { searchFolders };

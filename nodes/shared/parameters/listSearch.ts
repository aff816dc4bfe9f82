import type { ILoadOptionsFunctions, INodeListSearchResult } from 'n8n-workflow';

import { connectImap } from '../../mail/imap/connectImap';
import { holdsMail, listFolders } from '../../mail/imap/list';
import { connectionContext } from '../account/connectionContext';
import { readMailboxAccount } from '../account/readAccount';
import { toNodeError } from '../nodeError';

async function searchFolders(
	this: ILoadOptionsFunctions,
	filter = '',
): Promise<INodeListSearchResult> {
	const paths = await folderPaths(this).catch((error: unknown) => {
		throw toNodeError(this.getNode(), error);
	});
	const wanted = filter.trim().toLowerCase();
	return {
		results: paths
			.filter((path) => path.toLowerCase().includes(wanted))
			.map((path) => ({ name: path, value: path })),
	};
}

async function folderPaths(host: ILoadOptionsFunctions): Promise<string[]> {
	const account = await readMailboxAccount(host);
	if (account.protocol === 'pop3') return ['INBOX'];
	return await connectImap(account, connectionContext(host, { trace: false }), async (session) => {
		const folders = await listFolders(session);
		await session.close();
		return folders.filter(holdsMail).map(({ path }) => path);
	});
}

export const listSearch = { searchFolders };

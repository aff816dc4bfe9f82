import type { IDataObject } from 'n8n-workflow';

import type { ImapSession } from '../../../mail/transport/imap/ImapSession';
import { withFolder } from '../../../mail/transport/imap/list';
import { folderStatus } from '../../../mail/transport/imap/status';
import { traceOption } from '../../../shared/account/connectionContext';
import { folderField } from '../../../shared/folder/folderField';
import { optionsField } from '../../../shared/parameters/collections';
import { COUNTS, folderCounts } from '../../managing/folderCounts';
import { readFolders } from '../../managing/onFolders';
import { readRequiredFolder } from '../../managing/readTarget';
import type { Operation } from '../operation';

async function statusOf(session: ImapSession, typed: string): Promise<IDataObject> {
	const found = await withFolder(session, typed, (path) => folderStatus(session, path, COUNTS));
	return { folder: found.path, ...folderCounts(found) };
}

export const status: Operation = {
	option: {
		name: 'Get Status',
		value: 'status',
		action: 'Get the status of a folder',
		description: "Count a folder's emails, and those that are unread",
	},
	fields: [folderField('folder', 'Folder'), optionsField([traceOption])],
	execute: async (host) =>
		await readFolders(host, (item) => readRequiredFolder(item, 'folder', 'Folder'), statusOf),
};

import type { IDataObject } from 'n8n-workflow';

import type { ImapSession } from '../../../mail/imap/ImapSession';
import { withFolder } from '../../../mail/imap/list';
import { folderStatus } from '../../../mail/imap/status';
import { traceOption } from '../../../shared/account/connectionContext';
import { optionsField } from '../../../shared/parameters/fields';
import { folderField } from '../../../shared/parameters/folderField';
import type { Operation } from '../operation';
import { COUNTS, folderCounts, readFolders } from './onFolders';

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
	run: (run) => readFolders(run, statusOf),
};

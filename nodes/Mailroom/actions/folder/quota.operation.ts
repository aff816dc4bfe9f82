import { folderQuota } from '../../../mail/transport/imap/quota';
import { traceOption } from '../../../shared/account/connectionContext';
import { folderField } from '../../../shared/folder/folderField';
import { optionsField } from '../../../shared/parameters/collections';
import { readFolders } from '../../managing/onFolders';
import { readRequiredFolder } from '../../managing/readTarget';
import type { Operation } from '../operation';

export const quota: Operation = {
	option: {
		name: 'Get Quota',
		value: 'quota',
		action: 'Get the quota of a folder',
		description: 'Tell how much of the space that the account has is in use',
	},
	fields: [folderField('folder', 'Folder'), optionsField([traceOption])],
	execute: async (host) =>
		await readFolders(host, (item) => readRequiredFolder(item, 'folder', 'Folder'), folderQuota),
};

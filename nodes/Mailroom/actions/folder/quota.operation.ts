import { folderQuota } from '../../../mail/imap/quota';
import { traceOption } from '../../../shared/account/connectionContext';
import { optionsField } from '../../../shared/parameters/fields';
import { folderField } from '../../../shared/parameters/folderField';
import type { Operation } from '../operation';
import { readFolders } from './onFolders';

export const quota: Operation = {
	option: {
		name: 'Get Quota',
		value: 'quota',
		action: 'Get the quota of a folder',
		description: 'Tell how much of the space that the account has is in use',
	},
	fields: [folderField('folder', 'Folder'), optionsField([traceOption])],
	run: (run) => readFolders(run, folderQuota),
};

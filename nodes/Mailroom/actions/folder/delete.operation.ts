import { prepareDelete } from '../../../mail/imap/manageFolders';
import { traceOption } from '../../../shared/account/connectionContext';
import { optionsField } from '../../../shared/parameters/fields';
import { switchField } from '../../../shared/parameters/plainFields';
import { readNamedFolder } from '../../../shared/parameters/folderField';
import { requiredFolderField } from '../fields';
import type { Operation } from '../operation';
import { changeFolders } from './onFolders';

export const deleteOperation: Operation = {
	option: {
		name: 'Delete',
		value: 'delete',
		action: 'Delete a folder',
		description: 'Delete a folder for good',
	},
	fields: [
		requiredFolderField('folder', 'Folder'),
		switchField('deleteEmails', 'Delete Emails Too', {
			description: 'Whether to delete the folder even if it holds emails. They are lost with it.',
		}),
		optionsField([traceOption]),
	],
	run: (run) =>
		changeFolders(run, {
			readPlan: (item) => ({
				folder: readNamedFolder(item.get('folder'), 'Folder', item.index),
				withMail: item.isOn('deleteEmails'),
			}),
			paths: ({ folder }) => [folder],
			prepare: (session, plan) => prepareDelete(session, plan.folder, plan),
		}),
};

import { prepareDelete } from '../../../mail/imap/manageFolders';
import { traceOption } from '../../../shared/account/connectionContext';
import { optionsField } from '../../../shared/parameters/fields';
import { requiredFolderField } from '../fields';
import type { Operation } from '../operation';
import { readItemSwitch, readRequiredFolder } from '../readParameter';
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
		{
			displayName: 'Delete Emails Too',
			name: 'deleteEmails',
			type: 'boolean',
			default: false,
			description: 'Whether to delete the folder even if it holds emails. They are lost with it.',
		},
		optionsField([traceOption]),
	],
	execute: async (host) =>
		await changeFolders(host, {
			readPlan: (item) => ({
				folder: readRequiredFolder(item, 'folder', 'Folder'),
				withMail: readItemSwitch(item, 'deleteEmails', 'Delete Emails Too'),
			}),
			paths: ({ folder }) => [folder],
			prepare: (session, plan) => prepareDelete(session, plan.folder, plan),
		}),
};

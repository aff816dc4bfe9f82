import { prepareRename } from '../../../mail/imap/manageFolders';
import { traceOption } from '../../../shared/account/connectionContext';
import { optionsField } from '../../../shared/parameters/fields';
import { readNamedFolder } from '../../../shared/parameters/folderField';
import { textField } from '../../../shared/parameters/plainFields';
import { requiredFolderField } from '../fields';
import type { Operation } from '../operation';
import { changeFolders } from './onFolders';

export const rename: Operation = {
	option: {
		name: 'Rename',
		value: 'rename',
		action: 'Rename a folder',
		description: 'Rename or move a folder, with its emails and subfolders',
	},
	fields: [
		requiredFolderField('folder', 'Folder'),
		textField('newPath', 'New Path', {
			required: true,
			placeholder: 'e.g. Archive/2025',
			description: 'The whole path, with the folders above it. A / separates its levels.',
		}),
		optionsField([traceOption]),
	],
	run: (run) =>
		changeFolders(run, {
			readPlan: (item) => ({
				folder: readNamedFolder(item.get('folder'), 'Folder', item.index),
				newPath: readNamedFolder(item.get('newPath'), 'New Path', item.index),
			}),
			paths: ({ folder, newPath }) => [folder, newPath],
			prepare: (session, { folder, newPath }) => prepareRename(session, folder, newPath),
		}),
};

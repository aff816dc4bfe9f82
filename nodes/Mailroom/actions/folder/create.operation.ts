import { prepareCreate } from '../../../mail/imap/manageFolders';
import { traceOption } from '../../../shared/account/connectionContext';
import { optionsField } from '../../../shared/parameters/fields';
import { readNamedFolder } from '../../../shared/parameters/folderField';
import { textField } from '../../../shared/parameters/plainFields';
import type { Operation } from '../operation';
import { changeFolders } from './onFolders';

export const create: Operation = {
	option: {
		name: 'Create',
		value: 'create',
		action: 'Create a folder',
		description: 'Create a folder, unless it is there already',
	},
	fields: [
		textField('path', 'Path', {
			required: true,
			placeholder: 'e.g. Archive/2026',
			description: "The new folder's whole path. A / separates its levels on every server.",
		}),
		optionsField([traceOption]),
	],
	run: (run) =>
		changeFolders(run, {
			readPlan: (item) => readNamedFolder(item.get('path'), 'Path', item.index),
			paths: (path) => [path],
			prepare: prepareCreate,
		}),
};

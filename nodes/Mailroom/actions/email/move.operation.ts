import { imapOnly } from '../../../shared/account/fields';
import { emailOptionsField, requiredFolderField, sourceFolderField, uidField } from '../fields';
import type { Operation } from '../operation';
import { readRequiredFolder } from '../readTarget';
import { changeEmails } from './changeEmails';
import { moving } from './moving';

const toFolder = moving(
	(item) => readRequiredFolder(item, 'moveTo', 'Move To'),
	async (folder, connection) => await connection.destination(folder),
);

export const move: Operation = {
	option: {
		name: 'Move',
		value: 'move',
		action: 'Move an email',
		description: 'Move an email to another folder',
		displayOptions: imapOnly,
	},
	fields: [
		uidField,
		sourceFolderField,
		requiredFolderField('moveTo', 'Move To'),
		emailOptionsField(),
	],
	execute: async (host) => await changeEmails(host, toFolder),
};

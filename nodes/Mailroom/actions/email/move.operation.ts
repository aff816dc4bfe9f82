import { imapOnly } from '../../../shared/account/fields';
import { emailOptionsField, requiredFolderField, sourceFolderField, uidField } from '../fields';
import type { Operation } from '../operation';
import { changeEmails } from './changeEmails';
import { createFolderOption, findDestination, moving, readDestination } from './moving';

const toFolder = moving((item) => readDestination(item, 'moveTo', 'Move To'), findDestination);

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
		emailOptionsField([createFolderOption]),
	],
	run: (run) => changeEmails(run, toFolder),
};

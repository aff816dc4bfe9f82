import { imapOnly } from '../../../shared/account/fields';
import { emailOptionsField, sourceFolderField, uidField } from '../fields';
import type { Operation } from '../operation';
import { changeEmails } from './changeEmails';
import { moving } from './moving';

const toTrash = moving(
	() => null,
	async (_plan, connection) => await connection.trash(),
);

export const moveToTrash: Operation = {
	option: {
		name: 'Move to Trash',
		value: 'moveToTrash',
		action: 'Move an email to the trash',
		description: "Move an email to the account's Trash folder, whatever it is called",
		displayOptions: imapOnly,
	},
	fields: [uidField, sourceFolderField, emailOptionsField()],
	run: (run) => changeEmails(run, toTrash),
};

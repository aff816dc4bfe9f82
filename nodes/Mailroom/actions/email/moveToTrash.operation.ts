import { imapOnly } from '../../../shared/account/fields';
import { changeEmails } from '../../managing/changeEmails';
import { emailOptionsField, sourceFolderField, uidField } from '../../managing/fields';
import { moving } from '../../managing/moving';
import type { Operation } from '../operation';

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
	execute: async (host) => await changeEmails(host, toTrash),
};

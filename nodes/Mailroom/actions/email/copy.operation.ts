import type { IDataObject } from 'n8n-workflow';

import { imapOnly } from '../../../shared/account/fields';
import { emailOptionsField, requiredFolderField, sourceFolderField, uidField } from '../fields';
import type { Operation } from '../operation';
import { readRequiredFolder } from '../readTarget';
import { type Change, changeEmails } from './changeEmails';
import { newPlace } from './moving';

const copying: Change<string> = {
	readPlan: (item) => readRequiredFolder(item, 'copyTo', 'Copy To'),
	check: async (folder, _mailbox, connection) => await connection.destination(folder),
	async apply(folder, uids, _mailbox, connection): Promise<(uid: string) => IDataObject> {
		const relocation = await (await connection.destination(folder)).copy(uids);
		return (uid) => ({ copy: newPlace(relocation, uid) });
	},
};

export const copy: Operation = {
	option: {
		name: 'Copy',
		value: 'copy',
		action: 'Copy an email',
		description: 'Put a copy of an email in another folder. On Gmail this adds a label.',
		displayOptions: imapOnly,
	},
	fields: [
		uidField,
		sourceFolderField,
		requiredFolderField('copyTo', 'Copy To'),
		emailOptionsField(),
	],
	execute: async (host) => await changeEmails(host, copying),
};

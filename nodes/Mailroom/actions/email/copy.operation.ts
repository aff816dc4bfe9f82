import type { IDataObject } from 'n8n-workflow';

import { imapOnly } from '../../../shared/account/fields';
import { changeEmails } from '../../managing/changeEmails';
import type { Change } from '../../managing/changeEmails';
import {
	emailOptionsField,
	requiredFolderField,
	sourceFolderField,
	uidField,
} from '../../managing/fields';
import { newPlace } from '../../managing/moving';
import { readRequiredFolder } from '../../managing/readTarget';
import type { Operation } from '../operation';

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

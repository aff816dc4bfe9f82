import type { IDataObject } from 'n8n-workflow';

import { imapOnly } from '../../../shared/account/fields';
import { emailOptionsField, requiredFolderField, sourceFolderField, uidField } from '../fields';
import type { Operation } from '../operation';
import { type Change, changeEmails } from './changeEmails';
import {
	createFolderOption,
	type DestinationPlan,
	findDestination,
	newPlace,
	readDestination,
} from './moving';

const copying: Change<DestinationPlan> = {
	readPlan: (item) => readDestination(item, 'copyTo', 'Copy To'),
	check: async (plan, _mailbox, connection) => await findDestination(plan, connection),
	async apply(plan, uids, _mailbox, connection): Promise<(uid: string) => IDataObject> {
		const relocation = await (await findDestination(plan, connection)).copy(uids);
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
		emailOptionsField([createFolderOption]),
	],
	run: (run) => changeEmails(run, copying),
};

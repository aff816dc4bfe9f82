import type { IDataObject } from 'n8n-workflow';

import { emailOptionsField, sourceFolderField, uidField } from '../fields';
import type { Operation } from '../operation';
import { type Change, changeEmails } from './changeEmails';

const deletion: Change<null> = {
	readPlan: () => null,
	check: async (_plan, mailbox) => await mailbox.checkAction({ type: 'delete' }),
	async apply(_plan, uids, mailbox): Promise<() => IDataObject> {
		await mailbox.apply({ type: 'delete' }, uids);
		if (mailbox.traits.snapshot) await mailbox.close();
		return () => ({ deleted: true });
	},
	goneFields: async () => ({ deleted: true }),
};

export const deleteEmail: Operation = {
	option: {
		name: 'Delete',
		value: 'delete',
		action: 'Delete an email',
		description: 'Remove an email from its folder for good, without going through the Trash',
	},
	fields: [uidField, sourceFolderField, emailOptionsField()],
	run: (run) => changeEmails(run, deletion),
};

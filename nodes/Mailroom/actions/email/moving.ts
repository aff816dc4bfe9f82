import type { IDataObject } from 'n8n-workflow';

import { MailError } from '../../../mail/errors';
import type { Destination, DestinationOptions } from '../../../mail/imap/Destination';
import type { AccountSession } from '../../../mail/mailbox/AccountSession';
import type { Relocation } from '../../../mail/mailbox/mailbox';
import { switchField } from '../../../shared/parameters/plainFields';
import { readNamedFolder } from '../../../shared/parameters/folderField';
import type { InputItem } from '../ActionRun';
import type { Change } from './changeEmails';

export interface DestinationPlan extends DestinationOptions {
	folder: string;
}

export const createFolderOption = switchField('createFolder', 'Create Folder', {
	description: 'Whether to create the folder that gets the email if it does not exist',
});

export function readDestination(item: InputItem, name: string, field: string): DestinationPlan {
	const create = item.isOn('options.createFolder');
	// Of several items, none is changed before every destination has been checked.
	const mayRemember = item.run.host.getInputData().length === 1;
	return { folder: readNamedFolder(item.get(name), field, item.index), field, create, mayRemember };
}

export async function findDestination(
	plan: DestinationPlan,
	connection: AccountSession,
): Promise<Destination> {
	return await connection.destination(plan.folder, plan).catch((error: MailError) => {
		if (error.code !== 'FOLDER_NOT_FOUND' || plan.create) throw error;
		const advice = error.advice.replace(/^Create it/, "Turn on the option 'Create Folder'");
		throw new MailError(error.code, error.message, { ...error, advice });
	});
}

export function newPlace({ folder, uidValidity, uids }: Relocation, uid: string): IDataObject {
	return { uid: uids.get(uid) ?? '', uidValidity, folder };
}

/** Move and Move to Trash, which differ in how they find their destination. */
export function moving<Plan>(
	readPlan: Change<Plan>['readPlan'],
	destinationOf: (plan: Plan, connection: AccountSession) => Promise<Destination>,
): Change<Plan> {
	return {
		readPlan,
		async check(plan, mailbox, connection): Promise<void> {
			await destinationOf(plan, connection);
			await mailbox.checkAction({ type: 'delete' });
		},
		async apply(plan, uids, mailbox, connection): Promise<(uid: string) => IDataObject> {
			const destination = await destinationOf(plan, connection);
			if (destination.folder === mailbox.place.folder) return () => ({});
			const relocation = await destination.move(uids);
			return (uid) => newPlace(relocation, uid);
		},
		async goneFields(plan, connection): Promise<IDataObject> {
			return { uid: '', uidValidity: '', folder: (await destinationOf(plan, connection)).folder };
		},
	};
}

import type { IDataObject } from 'n8n-workflow';

import type { Destination } from '../../../mail/imap/Destination';
import type { AccountConnection } from '../../../mail/mailbox/AccountConnection';
import type { Relocation } from '../../../mail/mailbox/mailbox';
import type { Change } from './changeEmails';

export function newPlace({ folder, uidValidity, uids }: Relocation, uid: string): IDataObject {
	return { uid: uids.get(uid) ?? '', uidValidity, folder };
}

/** Move and Move to Trash, which differ in how they find their destination. */
export function moving<Plan>(
	readPlan: Change<Plan>['readPlan'],
	destinationOf: (plan: Plan, connection: AccountConnection) => Promise<Destination>,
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

import type { Access, AccountConnection } from '../../../mail/mailbox/AccountConnection';
import { locate } from '../../../mail/mailbox/locate';
import type { MailEntry } from '../../../mail/mailbox/mailbox';
import type { ActionRun } from '../ActionRun';
import { groupBy } from '../groupBy';
import type { Target } from '../readTarget';

export type Located<T> = T & { entries: MailEntry[] };

export interface FolderGroup<T> {
	connection: AccountConnection;
	folder: string;
	targets: T[];
}

export function byFolder<T extends Pick<Target, 'connection' | 'folder'>>(
	targets: T[],
): Array<FolderGroup<T>> {
	return groupBy(targets, ({ connection }) => connection)
		.flatMap((ofAccount) => groupBy(ofAccount, ({ folder }) => folder))
		.map((group) => ({ connection: group[0].connection, folder: group[0].folder, targets: group }));
}

/** The targets whose mail is there, each with its folder as the server spells it. The rest fail. */
export async function locateTargets<T extends Target>(
	run: ActionRun,
	all: T[],
	access: Access,
): Promise<Array<Located<T>>> {
	const located: Array<Located<T>> = [];
	for (const { connection, folder, targets } of byFolder(all)) {
		await run.attempt(targets, async () => {
			const mailbox = await connection.mailbox(folder, access);
			const results = await locate(
				mailbox,
				targets.map(({ address }) => address),
			);
			for (const [position, target] of targets.entries()) {
				const entries = results[position];
				if (Array.isArray(entries))
					located.push({ ...target, folder: mailbox.place.folder, entries });
				else run.fail(target.index, entries);
			}
		});
	}
	return located;
}

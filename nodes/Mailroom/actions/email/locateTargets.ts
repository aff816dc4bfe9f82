import { MailError } from '../../../mail/errors';
import type { Access, AccountSession } from '../../../mail/mailbox/AccountSession';
import { findByMessageId } from '../../../mail/mailbox/findByMessageId';
import { type IdAddress, locate, type MailAddress } from '../../../mail/mailbox/locate';
import type { Mailbox, MailEntry } from '../../../mail/mailbox/mailbox';
import type { ActionRun } from '../ActionRun';
import { groupBy } from '../groupBy';
import type { Target } from '../readTarget';

interface Place {
	folder: string;
	entries: MailEntry[];
}

export type Located<T> = T & Place;

export interface FolderGroup<T> {
	connection: AccountSession;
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

/** The targets whose email is there, each with its folder as the server spells it. The rest fail. */
export async function locateTargets<T extends Target>(
	run: ActionRun,
	all: T[],
	access: Access,
): Promise<Array<Located<T>>> {
	const located: Array<Located<T>> = [];
	for (const { connection, folder, targets } of byFolder(all)) {
		await run.attempt(targets, async () => {
			const addresses = targets.map(({ address }) => address);
			const results = await (folder === ''
				? locateAnywhere(connection, addresses as IdAddress[])
				: locateIn(await connection.mailbox(folder, access), addresses));
			for (const [position, target] of targets.entries()) {
				const result = results[position];
				if (result instanceof MailError) run.fail(target.index, result);
				else located.push({ ...target, ...result });
			}
		});
	}
	return located;
}

async function locateIn(
	mailbox: Mailbox,
	addresses: MailAddress[],
): Promise<Array<Place | MailError>> {
	const { folder } = mailbox.place;
	return (await locate(mailbox, addresses)).map((entries) =>
		entries instanceof MailError ? entries : { folder, entries },
	);
}

async function locateAnywhere(
	connection: AccountSession,
	addresses: IdAddress[],
): Promise<Array<Place | MailError>> {
	const ids = addresses.map(({ messageId }) => messageId);
	const found = await findByMessageId(
		connection,
		ids,
		addresses.flatMap(({ likelyFolder }) => likelyFolder || []),
	);
	return ids.map((id) => {
		const copies = found.get(id);
		if (copies) return { folder: copies[0].folder, entries: copies.map(({ entry }) => entry) };
		return new MailError('EMAIL_NOT_FOUND', `There is no email with Message-ID ${id}`, {
			advice:
				"It may have been deleted. If the account has very many folders, choose its 'Folder'.",
		});
	});
}

import { MailError } from '../../../mail/errors';
import type { Access, AccountSession } from '../../../mail/mailbox/AccountSession';
import { findByMessageId } from '../../../mail/mailbox/findByMessageId';
import { type IdAddress, locate, type MailAddress } from '../../../mail/mailbox/locate';
import type { Mailbox, MailEntry } from '../../../mail/mailbox/mailbox';
import type { ActionRun } from '../ActionRun';
import { byAccountAnd } from '../groupBy';
import type { Target } from './readTarget';

export interface Place {
	folder: string;
	entries: MailEntry[];
}

export function byFolder<T extends Pick<Target, 'connection' | 'folder'>>(targets: T[]): T[][] {
	return byAccountAnd(targets, ({ folder }) => folder);
}

/** The targets whose email is there, each with its folder as the server spells it. The rest fail. */
export async function locateTargets<T extends Target>(
	run: ActionRun,
	all: T[],
	access: Access,
): Promise<Array<T & Place>> {
	const located: Array<T & Place> = [];
	for (const targets of byFolder(all)) {
		const [{ connection, folder }] = targets;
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
	const likelyFolders = addresses.flatMap(({ likelyFolder }) => likelyFolder || []);
	const found = await findByMessageId(connection, ids, likelyFolders);
	return ids.map((id) => {
		const copies = found.get(id);
		if (copies) return { folder: copies[0].folder, entries: copies.map(({ entry }) => entry) };
		return new MailError('EMAIL_NOT_FOUND', `There is no email with Message-ID ${id}`, {
			advice:
				"It may have been deleted. If the account has very many folders, choose its 'Folder'.",
		});
	});
}

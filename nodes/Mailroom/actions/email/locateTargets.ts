import { MailError } from '../../../mail/errors';
import type { Access } from '../../../mail/mailbox/AccountSession';
import { findByMessageId, type IdAddress, locate } from '../../../mail/mailbox/locate';
import type { MailEntry } from '../../../mail/mailbox/mailbox';
import { groupBy } from '../ActionRun';
import type { Target } from './readTarget';

export type Located<T> = T & { entries: MailEntry[] };

type Found = Located<{ folder: string }> | MailError;

/** The targets whose email is there, each with its folder as the server spells it. The rest fail. */
export async function locateTargets<T extends Target>(
	all: T[],
	access: Access,
): Promise<Array<Located<T>>> {
	const located: Array<Located<T>> = [];
	for (const targets of groupBy(all, ({ folder }) => folder)) {
		const [{ run, folder }] = targets;
		await run.attempt(targets, async () => {
			const results = await (folder ? locateInFolder(targets, access) : locateAnywhere(targets));
			for (const [at, result] of results.entries()) {
				if (result instanceof MailError) run.fail(targets[at].index, result);
				else located.push({ ...targets[at], ...result });
			}
		});
	}
	return located;
}

async function locateInFolder(targets: Target[], access: Access): Promise<Found[]> {
	const mailbox = await targets[0].connection.mailbox(targets[0].folder, access);
	const addresses = targets.map(({ address }) => address);
	return (await locate(mailbox, addresses)).map((entries) =>
		entries instanceof MailError ? entries : { folder: mailbox.place.folder, entries },
	);
}

async function locateAnywhere(targets: Target[]): Promise<Found[]> {
	const addresses = targets.map(({ address }) => address as IdAddress);
	const ids = addresses.map(({ messageId }) => messageId);
	const likelyFolders = addresses.flatMap(({ likelyFolder }) => likelyFolder || []);
	const found = await findByMessageId(targets[0].connection, ids, likelyFolders);
	return ids.map((id) => {
		const copies = found.get(id);
		if (copies) return { folder: copies[0].folder, entries: copies.map(({ entry }) => entry) };
		return new MailError('EMAIL_NOT_FOUND', `There is no email with Message-ID ${id}`, {
			advice:
				"It may have been deleted. In an account with very many folders, choose its 'Folder'.",
		});
	});
}

import { MailError } from '../errors';
import { describeMails } from './fetch';
import { DELETED, systemFlag } from './flags';
import type { ImapSession } from './ImapSession';
import { existingUids, searchUids } from './search';
import { checkStorable, storeFlags } from './store';
import { messageLimit, uidSets } from './uidSets';

const TASK = 'delete the emails';
const MAX_SPARING_ROUNDS = 3;

/** Removes these emails and no others, and throws unless they are gone. */
export async function deleteMails(session: ImapSession, uids: string[]): Promise<void> {
	const { client } = session;
	checkStorable(session, [DELETED]);
	if (uids.length === 0) return;

	let expunged = 0;
	const count = (): void => void expunged++;
	client.on('expunge', count);
	try {
		await (client.offers('UIDPLUS') ? expungeByUid : expungeSparingOthers)(session, uids);
	} finally {
		client.off('expunge', count);
	}

	// Without the right to expunge, Dovecot answers OK and keeps the mail, as Gmail's All Mail does.
	const kept = expunged === uids.length ? [] : await existingUids(session, uids);
	if (kept.length > 0) {
		throw new MailError('COMMAND_REFUSED', `The server kept ${kept.length} of the deleted emails`, {
			advice: "Check this account's right to delete in the folder. On Gmail, move to the Trash.",
		});
	}
}

async function expungeByUid(session: ImapSession, uids: string[]): Promise<void> {
	const options = { uid: true, silent: true };
	for (const { text } of uidSets(uids, messageLimit(session.client))) {
		await session.run(TASK, (client) => client.messageDelete(text, options));
	}
}

/** EXPUNGE removes every `\Deleted` email, so others' emails lose that flag meanwhile (RFC 4315). */
async function expungeSparingOthers(session: ImapSession, uids: string[]): Promise<void> {
	await storeFlags(session, uids, 'add', [DELETED]);
	const ours = new Set(uids);
	const spared: string[][] = [];
	try {
		// Repeats until none is left, as another client can flag one more, and a STORE can be ignored.
		for (let others; (others = await flaggedByOthers(session, ours)).length > 0;) {
			if (spared.length === MAX_SPARING_ROUNDS) {
				const message =
					'Deleting would also remove emails that another program has marked as deleted';
				const advice = 'Try again later. Ours are marked as deleted, and still in the folder.';
				throw new MailError('COMMAND_REFUSED', message, { advice });
			}
			spared.push(others);
			await storeFlags(session, others, 'remove', [DELETED]);
		}
		await session.run(TASK, (client) => client.expungeAll());
	} finally {
		await storeFlags(session, spared.flat(), 'add', [DELETED]);
	}
}

/** Confirms each find, as a server may ignore the search key, and the mark would go back on all. */
async function flaggedByOthers(session: ImapSession, ours: Set<string>): Promise<string[]> {
	const others = (await searchUids(session, [{ deleted: true }])).filter((uid) => !ours.has(uid));
	return (await describeMails(session, others))
		.filter(({ flags }) => flags.some((flag) => systemFlag(flag) === DELETED))
		.map(({ uid }) => uid);
}

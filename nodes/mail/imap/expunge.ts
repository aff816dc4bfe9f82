import type { StoreOptions } from 'imapflow';

import { MailError } from '../errors';
import { DELETED } from './flags';
import type { ImapSession } from './ImapSession';
import { existingUids, searchUids } from './search';
import { checkStorable, storeFlags } from './store';
import { messageLimit, uidSets } from './uidSets';

const TASK = 'delete the emails';
const MAX_SPARING_ROUNDS = 3;

/** Removes these mails and no others, and throws unless they are gone. */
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
	const options: StoreOptions = { uid: true, silent: true };
	for (const { text } of uidSets(uids, messageLimit(session.client))) {
		await session.run(TASK, (client) => client.messageDelete(text, options));
	}
}

/** EXPUNGE takes every flagged mail, so others' marks come off meanwhile (RFC 4315, 2.1). */
async function expungeSparingOthers(session: ImapSession, uids: string[]): Promise<void> {
	await storeFlags(session, uids, 'add', [DELETED]);
	const ours = new Set(uids);
	const spared: string[][] = [];
	try {
		// Until a search finds none: one can be flagged meanwhile, and a STORE can be ignored.
		for (let others; (others = await flaggedByOthers(session, ours)).length > 0;) {
			if (spared.length === MAX_SPARING_ROUNDS) throw cannotSpare();
			spared.push(others);
			await storeFlags(session, others, 'remove', [DELETED]);
		}
		await session.run(TASK, (client) => client.expungeAll());
	} finally {
		await storeFlags(session, spared.flat(), 'add', [DELETED]);
	}
}

async function flaggedByOthers(session: ImapSession, ours: Set<string>): Promise<string[]> {
	return (await searchUids(session, { deleted: true })).filter((uid) => !ours.has(uid));
}

function cannotSpare(): MailError {
	const message = 'Deleting would also remove emails that another program has marked as deleted';
	return new MailError('COMMAND_REFUSED', message, {
		advice: 'Try again later. Ours are marked as deleted, and still in the folder.',
	});
}

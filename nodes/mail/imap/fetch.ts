import { setImmediate } from 'node:timers/promises';
import type { FetchMessageObject, FetchQueryObject } from 'imapflow';

import type { MailError } from '../errors';
import type { MailboxPlace, MailContent, MailEntry } from '../mailbox/mailbox';
import type { ImapSession } from './ImapSession';
import { verifyFolder } from './select';
import { messageLimit, uidSets } from './uidSets';

/** imapflow reads all the rows of a packet without letting the event loop turn. */
const ROWS_PER_TURN = 100;

export async function describeMails(session: ImapSession, uids: string[]): Promise<MailEntry[]> {
	const rows = new Map<string, FetchMessageObject>();
	for (const { text } of uidSets(uids, messageLimit(session.client))) {
		for await (const row of fetchRows(session, text, {
			size: true,
			flags: true,
			internalDate: true,
			labels: true,
		})) {
			// Another client's change of flags comes as a row of its own.
			rows.set(String(row.uid), { ...rows.get(String(row.uid)), ...row });
			if (rows.size % ROWS_PER_TURN === 0) await setImmediate();
		}
	}
	return uids.flatMap((uid) => {
		const { size, flags = [], internalDate, labels } = rows.get(uid) ?? {};
		if (size === undefined) return [];
		const receivedDate = typeof internalDate === 'object' ? internalDate : undefined;
		return [{ uid, size, flags: [...flags], receivedDate, ...(labels && { labels: [...labels] }) }];
	});
}

/** Streams whole mails or their header blocks with BODY.PEEK, which sets no flag. */
export async function* fetchContent(
	session: ImapSession,
	place: MailboxPlace,
	uids: string[],
	part: 'source' | 'headers',
): AsyncGenerator<MailContent> {
	for (const set of uidSets(uids, messageLimit(session.client))) {
		const due = new Set(set.uids);
		try {
			for await (const row of fetchRows(session, set.text, { [part]: true, size: true })) {
				const bytes = row[part];
				// A server that fails to read a mail may send it as empty.
				if (!bytes || (bytes.length === 0 && row.size !== 0)) continue;
				if (due.delete(String(row.uid))) yield { uid: String(row.uid), bytes };
			}
		} catch (error) {
			if ((error as MailError).code !== 'COMMAND_REFUSED') throw error;
			await verifyFolder(session, place);
			if (set.uids.length === 1) continue;
			// Exchange and Gmail fail a whole FETCH for one damaged mail. Halving singles it out.
			const rest = [...due];
			const half = Math.ceil(rest.length / 2);
			yield* fetchContent(session, place, rest.slice(0, half), part);
			yield* fetchContent(session, place, rest.slice(half), part);
		}
	}
}

function fetchRows(
	session: ImapSession,
	set: string,
	query: FetchQueryObject,
): AsyncIterable<FetchMessageObject> {
	return session.stream('send the emails', (client) => client.fetch(set, query, { uid: true }));
}

import type { FetchMessageObject, FetchQueryObject } from 'imapflow';

import type { MailError } from '../errors';
import { ReceivedChunks } from '../freeMemory';
import type { MailContent, MailEntry } from '../mailbox/mailbox';
import { isStandIn } from '../mailbox/standIn';
import type { ImapSession } from './ImapSession';
import { verifyFolder } from './list';
import { uidSets } from './uidSets';

/** A server that refuses this many emails in a row has a fault of its own, and is asked no more. */
const MAX_REFUSED_IN_A_ROW = 25;

export async function describeMails(session: ImapSession, uids: string[]): Promise<MailEntry[]> {
	const responses = new Map<string, FetchMessageObject>();
	const add = (response: FetchMessageObject): void => {
		// Another client's change of flags comes as a response of its own.
		responses.set(String(response.uid), { ...responses.get(String(response.uid)), ...response });
	};
	const damaged: string[] = [];
	const { isGmail } = session.client;
	const items = { size: true, flags: true, internalDate: true, labels: true, threadId: isGmail };
	for await (const response of fetchPastDamage(session, uids, items, damaged)) add(response);
	// A damaged email is still there, so it must not pass for one that is gone.
	for await (const response of fetchUids(session, damaged, { flags: true })) {
		add({ size: 0, ...response });
	}
	return uids.flatMap((uid) => {
		const { size, flags = [], internalDate, labels, threadId } = responses.get(uid) ?? {};
		if (size === undefined) return [];
		const receivedDate = typeof internalDate === 'object' ? internalDate : undefined;
		const gmail = isGmail && { labels: labels && [...labels], threadId };
		return { uid, size, flags: [...flags], receivedDate, ...gmail };
	});
}

/** Streams whole emails or their header blocks with BODY.PEEK, which sets no flag. */
export async function* fetchContent(
	session: ImapSession,
	uids: string[],
	part: 'source' | 'headers',
): AsyncGenerator<MailContent> {
	const received = new ReceivedChunks();
	const stopListening = session.client.onData(received.add);
	try {
		for await (const response of fetchPastDamage(session, uids, { [part]: true, size: true })) {
			const bytes = response[part];
			// imapflow reads in order, and hands over a copy.
			received.spend(bytes?.length ?? 0);
			// A server that fails to read an email may send it as empty.
			if (!bytes || (bytes.length === 0 && response.size !== 0) || isStandIn(bytes)) continue;
			yield { uid: String(response.uid), bytes };
		}
	} finally {
		stopListening();
	}
}

/**
 * Exchange, Gmail and Yahoo fail a whole FETCH for one damaged email. Halving the rest singles it
 * out, and its UID is added to `damaged`.
 */
export async function* fetchPastDamage(
	session: ImapSession,
	uids: string[],
	query: FetchQueryObject,
	damaged: string[] = [],
): AsyncGenerator<FetchMessageObject> {
	const sets = uidSets(uids, session.client.messageLimit).map((set) => set.uids);
	let isFolderVerified = false;
	let refusedInARow = 0;
	for (let set; (set = sets.shift());) {
		const due = new Set(set);
		try {
			for await (const response of fetchUids(session, set, query)) {
				const isAnswer = (response.source ?? response.headers ?? response.size) !== undefined;
				if (isAnswer && due.delete(String(response.uid))) refusedInARow = 0;
				yield response;
			}
		} catch (error) {
			if (!mayConcernOneEmail(error as MailError)) throw error;
			if (!isFolderVerified) await verifyFolder(session);
			isFolderVerified = true;
			const rest = [...due];
			const half = Math.ceil(rest.length / 2);
			if (set.length > 1) sets.unshift(rest.slice(0, half), rest.slice(half));
			else if (++refusedInARow === MAX_REFUSED_IN_A_ROW) throw error;
			else damaged.push(...rest);
		}
	}
}

/** Yahoo answers `NO [UNAVAILABLE]`, which should mean an outage, for a damaged email too. */
function mayConcernOneEmail({ code, response = '' }: MailError): boolean {
	return (
		code === 'COMMAND_REFUSED' ||
		(code === 'SERVER_UNAVAILABLE' && response.includes('[UNAVAILABLE]'))
	);
}

async function* fetchUids(
	session: ImapSession,
	uids: string[],
	query: FetchQueryObject,
): AsyncGenerator<FetchMessageObject> {
	for (const { text } of uidSets(uids, session.client.messageLimit)) {
		yield* fetchSet(session, text, query);
	}
}

/** `set` is as a command takes it, such as `1:5,9`. */
export function fetchSet(
	session: ImapSession,
	set: string,
	query: FetchQueryObject,
): AsyncIterable<FetchMessageObject> {
	return session.stream('send the emails', (client) => client.fetch(set, query, { uid: true }));
}

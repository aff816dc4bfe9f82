import type { SearchObject } from 'imapflow';

import type { SearchQuery } from '../mailbox/mailbox';
import type { ImapSession } from './ImapSession';
import { searchUids, searchUnion } from './search';
import { headerAlternatives, searchCriteria } from './searchCriteria';
import { narrowByHeaders } from './searchHeaders';

/** For each query, the headers of this many emails are read, whatever the server makes of them. */
const ALWAYS_READ = 500;

/** The candidates for each query. Only a single query may have UID bounds. */
export async function searchMails(
	session: ImapSession,
	queries: SearchQuery[],
): Promise<string[][]> {
	return await narrowByHeaders(session, await findCandidates(session, queries), queries);
}

/**
 * Reading a header is surer than the server's search of it, but costs time and bandwidth for each
 * email. So where there are many, the server picks among all but the newest.
 */
async function findCandidates(session: ImapSession, queries: SearchQuery[]): Promise<string[]> {
	const { client } = session;
	const isSingle = queries.length === 1;
	const find = (searches: SearchObject[]): Promise<string[]> =>
		isSingle ? searchUids(session, searches[0], queries[0]) : searchUnion(session, searches);
	// The server would go through the folder for each address, where one reading serves them all.
	const criteria = (query: SearchQuery, base?: SearchObject): SearchObject =>
		searchCriteria(client, isSingle ? query : { ...query, from: undefined, to: undefined }, base);
	const searches = queries.map((query) => criteria(query));
	const alternatives = queries.map((query) => headerAlternatives(client, query));
	const most = ALWAYS_READ * queries.length;
	const { exists = 0, uidNext = 0 } = client.mailbox || {};
	const { afterUid = 0 } = queries[0];
	const areFew = exists <= most || (uidNext > 0 && uidNext - afterUid <= most);
	if (areFew || alternatives.flat().length === 0) return await find(searches);

	// The other filters may leave few enough.
	if (searches.every((keys) => Object.keys(keys).length > 0)) {
		const uids = await find(searches);
		if (uids.length <= most) return uids;
	}
	// Courier tells no UIDNEXT, and Yahoo takes no sequence numbers.
	const newest = uidNext > 0 ? { uid: `${uidNext - most}:*` } : { seq: `${exists - most + 1}:*` };
	return await find(
		alternatives.map((any, at) =>
			any.length > 0 ? criteria(queries[at], { or: [newest, ...any] }) : searches[at],
		),
	);
}

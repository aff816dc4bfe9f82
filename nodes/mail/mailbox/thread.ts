import { MailError } from '../errors';
import { searchAny, searchByMessageIds } from '../imap/searchMails';
import type { AccountSession } from './AccountSession';
import { fetchHeads } from './download';
import { type FoundMail, usualFolders } from './locate';
import type { Mailbox, MailEntry } from './mailbox';

const MAX_THREAD_MAILS = 2000;
const LINKING_HEADERS = ['Message-ID', 'References', 'In-Reply-To'];
/** Where References cannot be searched, it is read from emails up to this much older than the thread. */
const LOOK_BACK_MS = 30 * 24 * 60 * 60 * 1000;

interface Member extends FoundMail {
	messageId: string;
	time: number;
	/** Emails that share one are in the same thread: message IDs, or on Gmail the thread's ID. */
	links: string[];
}

/** The thread of each of `starts`, oldest first. All are searched for together. */
export async function findThreads(
	session: AccountSession,
	folder: string,
	starts: MailEntry[],
	otherFolders: string[],
): Promise<FoundMail[][]> {
	const others = otherFolders.length > 0 ? otherFolders : await usualFolders(session);
	const folders = [...new Set([folder, ...others])];
	const members = new Map<string, Member>();
	const byLink = new Map<string, Member[]>();
	const add = (member: Member): void => {
		members.set(keyOf(member), member);
		for (const link of member.links) {
			if (byLink.has(link)) byLink.get(link)!.push(member);
			else byLink.set(link, [member]);
		}
		if (members.size <= MAX_THREAD_MAILS * starts.length) return;
		throw new MailError('THREAD_TOO_LARGE', `The thread has more than ${MAX_THREAD_MAILS} emails`, {
			advice: 'Use Get Many with a header filter and a limit.',
		});
	};
	(await readMembers(await session.mailbox(folder, 'read'), starts)).forEach(add);

	// Each find can bring links that the folders before it have not been asked for.
	const asked = folders.map(() => 0);
	for (let index; (index = asked.findIndex((count) => count < byLink.size)) >= 0;) {
		const links = [...byLink.keys()].slice(asked[index]);
		asked[index] = byLink.size;
		const candidates = await searchLinks(session, folders[index], links, members);
		candidates.filter((member) => member.links.some((link) => byLink.has(link))).forEach(add);
	}

	return starts.map((entry) => threadOf(members.get(keyOf({ folder, entry })), byLink, members));
}

function keyOf({ folder, entry }: { folder: string; entry: { uid: string } }): string {
	return `${entry.uid} ${folder}`;
}

async function searchLinks(
	session: AccountSession,
	typed: string,
	links: string[],
	known: Map<string, Member>,
): Promise<Member[]> {
	const mailbox = await session.mailbox(typed, 'read', 'Other Folders');
	const { folder } = mailbox.place;
	const imap = await session.imap();
	const oldest = [...known.values()].reduce((time, one) => Math.min(time, one.time), Date.now());
	const gmailKeys = links.filter((link) => /^\d+$/.test(link)).map((threadId) => ({ threadId }));
	const uids = imap.client.isGmail
		? await searchAny(imap, gmailKeys)
		: await searchByMessageIds(imap, LINKING_HEADERS, links, new Date(oldest - LOOK_BACK_MS));
	const unknown = uids.filter((uid) => !known.has(keyOf({ folder, entry: { uid } })));
	return await readMembers(mailbox, await mailbox.describe(unknown));
}

async function readMembers(mailbox: Mailbox, entries: MailEntry[]): Promise<Member[]> {
	const { folder } = mailbox.place;
	return (await fetchHeads(mailbox, entries)).map(({ entry, head }) => {
		const { messageId, references, date } = head;
		const ids = entry.threadId ? [entry.threadId] : [messageId, ...references];
		const time = (date ?? entry.receivedDate)?.getTime() ?? 0;
		return { folder, entry, messageId, time, links: ids.filter((id) => /^[!-~]{3,}$/.test(id)) };
	});
}

function threadOf(
	start: Member | undefined,
	byLink: Map<string, Member[]>,
	members: Map<string, Member>,
): FoundMail[] {
	if (!start) return [];
	const reached = new Set([start]);
	const links = new Set(start.links);
	for (const link of links) {
		for (const member of byLink.get(link)!.filter((one) => !reached.has(one))) {
			reached.add(member);
			for (const next of member.links) links.add(next);
		}
	}
	const once = new Map<string, Member>();
	for (const member of [start, ...members.values()].filter((one) => reached.has(one))) {
		const key = member.messageId || keyOf(member);
		if (!once.has(key)) once.set(key, member);
	}
	return [...once.values()].sort((a, b) => a.time - b.time);
}

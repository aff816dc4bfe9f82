import type { MailboxObject, StoreOptions } from 'imapflow';

import { MailError } from '../errors';
import { describeMails } from './fetch';
import { DELETED, hasFlag } from './flags';
import type { ImapSession } from './ImapSession';
import { searchUids } from './search';
import { uidSets } from './uidSets';

const GMAIL_LABELS = ['Inbox', 'Important', 'Starred', 'Sent', 'Draft', 'Spam', 'Trash'];
const DELETING = 'delete the emails';
const MAX_SPARING_ROUNDS = 3;

/** A server answers OK to a flag that it will forget (RFC 9051, 7.1), so ask beforehand. */
export function checkStorable({ client }: ImapSession, flags: string[]): void {
	// Without a folder the link is gone, which the command itself reports.
	if (!client.mailbox) return;
	const { path, readOnly } = client.mailbox;
	const lost = flags.find((flag) => !permanentFlag(client.mailbox, flag));
	if (!readOnly && !lost) return;
	if (readOnly || lost?.startsWith('\\')) {
		const what = readOnly ? 'is read-only' : `does not let this account change the ${lost} flag`;
		throw new MailError('FOLDER_READ_ONLY', `The folder "${path}" ${what}`, {
			advice: 'Leave its email as it is, or ask for the right to change it.',
		});
	}
	throw new MailError('NOT_SUPPORTED', `The folder "${path}" cannot keep the keyword ${lost}`, {
		advice: 'Use a flag such as \\Flagged, or move the email to a folder instead.',
	});
}

/** The flag as the server spells it, if the folder keeps it. `\*` stands for keywords alone. */
function permanentFlag(folder: MailboxObject | false, flag: string): string | undefined {
	if (!folder || !folder.permanentFlags) return flag;
	const { permanentFlags } = folder;
	const listed = [...permanentFlags].find((one) => one.toLowerCase() === flag.toLowerCase());
	return listed ?? (permanentFlags.has('\\*') && !flag.startsWith('\\') ? flag : undefined);
}

export async function storeFlags(
	session: ImapSession,
	uids: string[],
	change: 'add' | 'remove',
	flags: string[],
): Promise<void> {
	if (flags.length === 0) return;
	checkStorable(session, flags);
	const spelled = flags.map((flag) => permanentFlag(session.client.mailbox, flag)!);
	await store(session, uids, change, spelled, { silent: true });
}

/** Gmail makes a label that it does not have yet. */
export async function storeLabels(
	session: ImapSession,
	uids: string[],
	change: 'add' | 'remove',
	labels: string[],
): Promise<void> {
	if (labels.length === 0) return;
	if (!session.client.isGmail) {
		throw new MailError('NOT_SUPPORTED', 'Only Gmail has labels', {
			advice: 'Use a keyword as a flag, or copy the email to a folder instead.',
		});
	}
	checkStorable(session, []);
	await store(session, uids, change, labels.map(gmailLabel), { useLabels: true });
}

/** Gmail's own labels begin with a backslash. Without it, Gmail would make a new label. */
function gmailLabel(typed: string): string {
	const bare = typed.trim().replace(/^\\+/, '');
	const own = GMAIL_LABELS.find((label) => label.toLowerCase() === bare.toLowerCase());
	return own ? `\\${own}` : typed.trim();
}

async function store(
	session: ImapSession,
	uids: string[],
	change: 'add' | 'remove',
	names: string[],
	options: StoreOptions,
): Promise<void> {
	const method = change === 'add' ? 'messageFlagsAdd' : 'messageFlagsRemove';
	for (const { text } of uidSets(uids, session.client.messageLimit)) {
		await session.run(`${change} ${names.join(' ')}`, (client) =>
			client[method](text, names, { uid: true, ...options }),
		);
	}
}

/** Removes these emails and no others, and throws unless they are gone. */
export async function deleteMails(session: ImapSession, uids: string[]): Promise<void> {
	checkStorable(session, [DELETED]);
	if (uids.length === 0) return;
	await (session.client.offers('UIDPLUS') ? expungeByUid : expungeSparingOthers)(session, uids);
	// Without the right to expunge, Dovecot answers OK and keeps the mail, as Gmail's All Mail does.
	const kept = await describeMails(session, uids);
	if (kept.length > 0) {
		throw new MailError('COMMAND_REFUSED', `The server kept ${kept.length} of the deleted emails`, {
			advice: "Check this account's right to delete in the folder. On Gmail, move to the Trash.",
		});
	}
}

async function expungeByUid(session: ImapSession, uids: string[]): Promise<void> {
	const options = { uid: true, silent: true };
	for (const { text } of uidSets(uids, session.client.messageLimit)) {
		await session.run(DELETING, (client) => client.messageDelete(text, options));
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
		await session.run(DELETING, (client) => client.expungeAll());
	} finally {
		await storeFlags(session, spared.flat(), 'add', [DELETED]);
	}
}

/** Confirms each find, as a server may ignore the search key, and the mark would go back on all. */
async function flaggedByOthers(session: ImapSession, ours: Set<string>): Promise<string[]> {
	const others = (await searchUids(session, [{ deleted: true }])).filter((uid) => !ours.has(uid));
	return (await describeMails(session, others))
		.filter(({ flags }) => hasFlag(flags, DELETED))
		.map(({ uid }) => uid);
}

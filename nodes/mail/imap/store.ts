import type { MailboxObject } from 'imapflow';

import { MailError } from '../errors';
import type { ImapSession } from './ImapSession';
import { messageLimit, uidSets } from './uidSets';

/** A server answers OK to a flag that it will forget (RFC 9051, 7.1), so this comes first. */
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
	const method = change === 'add' ? 'messageFlagsAdd' : 'messageFlagsRemove';
	for (const { text } of uidSets(uids, messageLimit(session.client))) {
		await session.run(`${change} ${flags.join(' ')}`, (client) =>
			client[method](text, spelled, { uid: true, silent: true }),
		);
	}
}

import { COMMANDS_AT_ONCE } from '../imap/ImapSession';
import { smtpReply } from '../smtp/reply';
import type { FolderWriter } from './FolderWriter';
import type { Handover, SendTransport } from './SendTransport';

/** Takes email as an SMTP server does, so that drafts get the same retries and keys. */
export function draftsTransport(drafts: FolderWriter): SendTransport {
	return {
		get usable(): boolean {
			return !drafts.session.failure;
		},
		overlaps: true,
		maxHandovers: COMMANDS_AT_ONCE,
		maxRecipients: Infinity,
		objection: () => undefined,
		offer: async ({ recipients: taken }) => ({ agreed: taken.length, taken, refusals: [] }),
		async send(chunks) {
			await drafts.room();
			return { handover: save(drafts, Buffer.concat(chunks)) };
		},
		close: async () => await drafts.close(),
		abort() {},
	};
}

async function save(drafts: FolderWriter, raw: Buffer): Promise<Handover> {
	const { error, inDoubtAfter } = await drafts.append(raw);
	if (!error) return { reply: smtpReply(250, ['Saved as a draft']) };
	if (inDoubtAfter) throw error;
	// What is no refusal of this draft is put off. Connecting again then shows whether it lasts.
	return { reply: smtpReply(error.code === 'COMMAND_REFUSED' ? 554 : 451, [error.message]) };
}

import { toMailError } from '../errors/MailError';
import type { SpecialFolderWriter } from '../transport/imap/specialFolderWriter';
import type { Outlet } from '../transport/outlet';
import { smtpReply } from '../transport/smtp/reply';

const OK = smtpReply(250, ['Saved as a draft']);

/** Takes mail as an SMTP server does, so that drafts get the same retries and keys. */
export function draftsOutlet(drafts: SpecialFolderWriter): Outlet {
	return {
		get usable(): boolean {
			return drafts.usable;
		},
		overlaps: false,
		maxRecipients: Infinity,
		objection: () => undefined,
		offer: async ({ recipients }) => ({
			sender: OK,
			recipients: recipients.map(() => OK),
			data: smtpReply(354, []),
			warnings: [],
		}),
		send: async (chunks) => ({
			handover: drafts.append(Buffer.concat(chunks)).then(
				() => ({ reply: OK }),
				(error: unknown) => {
					const { code, category, message } = toMailError(error);
					if (code === 'SERVER_UNAVAILABLE') return { reply: smtpReply(451, [message]) };
					if (category === 'connection' || category === 'host') throw error;
					return { reply: smtpReply(554, [message]) };
				},
			),
		}),
		close: async () => await drafts.close().catch(() => {}),
		abort() {},
	};
}

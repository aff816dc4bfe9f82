import type { ConnectionContext, MailboxAccount } from '../account';
import { appendMail } from './append';
import { connectImap } from './connectImap';
import { DRAFT, SEEN } from './flags';
import type { ImapSession } from './ImapSession';
import { findSpecialFolder } from './list';

export interface SpecialFolderWriter {
	/** May be called while others are under way. They are stored in turn. */
	append(raw: Buffer): Promise<void>;
	close(): Promise<void>;
}

/** Throws at once if the account has no such folder. */
export async function openSpecialFolder(
	account: MailboxAccount,
	use: 'sent' | 'drafts',
	context: ConnectionContext,
): Promise<SpecialFolderWriter> {
	const open = (): Promise<{ session: ImapSession; folder: string }> =>
		connectImap(account, context, async (session) => ({
			session,
			folder: await findSpecialFolder(session, use),
		}));
	const flags = use === 'sent' ? [SEEN] : [SEEN, DRAFT];
	let target = await open();
	let queue: Promise<unknown> = Promise.resolve();

	return {
		async append(raw: Buffer): Promise<void> {
			const stored = queue.then(async () => {
				// A long merge outlasts the token with which the session began.
				if (!target.session.usable) target = await open();
				await appendMail(target.session, target.folder, raw, flags);
			});
			queue = stored.catch(() => {});
			await stored;
		},
		async close(): Promise<void> {
			await queue;
			await target.session.close();
		},
	};
}

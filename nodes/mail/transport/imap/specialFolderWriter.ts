import { Turns } from '../../async/Turns';
import type { MailError } from '../../errors/MailError';
import type { ConnectionContext, MailboxAccount } from '../account';
import { appendMail } from './append';
import { connectImap } from './connectImap';
import { DRAFT, SEEN } from './flags';
import type { ImapSession } from './ImapSession';
import { findSpecialFolder } from './list';

export interface SpecialFolderWriter {
	/** False once the link is gone. The next `append` then connects again. */
	readonly usable: boolean;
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
	const turns = new Turns();

	let refusedLogin: MailError | undefined;
	const reopen = async (): Promise<void> => {
		// Trying a wrong password for each mail would lock the account.
		if (refusedLogin) throw refusedLogin;
		target = await open().catch((error: MailError) => {
			if (error.code === 'LOGIN_REFUSED') refusedLogin = error;
			throw error;
		});
	};

	return {
		get usable(): boolean {
			return target.session.usable;
		},
		async append(raw: Buffer): Promise<void> {
			await turns.take(async () => {
				// A long merge outlasts the token with which the session began.
				if (!target.session.usable) await reopen();
				await appendMail(target.session, target.folder, raw, flags);
			});
		},
		async close(): Promise<void> {
			await turns.take(() => target.session.close());
		},
	};
}

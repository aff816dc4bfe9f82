import type { ConnectionContext, SmtpAccount } from '../account';
import { openSmtp } from './openSmtp';

/** Connects and signs in, and sends nothing. */
export async function verifySmtp(account: SmtpAccount, context: ConnectionContext): Promise<void> {
	const session = await openSmtp(account, context);
	await session.close();
}

import type { ConnectionContext, SmtpAccount } from '../net/account';
import { linkError } from '../net/connectionError';
import { connectionPool } from '../net/ConnectionPool';
import { openSmtp } from '../smtp/openSmtp';
import { classifyRefusal, type Offer } from './refusal';
import type { SendTransport } from './SendTransport';

/**
 * An SMTP session from the process's pool. The first envelope tests a kept session at no cost,
 * since an envelope delivers nothing and can be offered again on a new one.
 */
export async function pooledSmtp(
	account: SmtpAccount,
	context: ConnectionContext,
	pool = connectionPool,
): Promise<SendTransport> {
	// The pool keeps no traced connection, so each pause between emails would cost a sign-in.
	if (context.trace) return await openSmtp(account, context);
	const lease = await pool.lease(account, context, openSmtp);
	return {
		pooled: lease,
		get usable(): boolean {
			return lease.connection.usable;
		},
		get overlaps(): boolean {
			return lease.connection.overlaps;
		},
		maxRecipients: lease.connection.maxRecipients,
		objection: (envelope) => lease.connection.objection(envelope),
		offer: async (envelope) =>
			await lease.begin(async (session, isKept) => {
				const offer = await session.offer(envelope);
				if (isKept && mayBeStale(offer)) throw linkError(undefined, account);
				return offer;
			}),
		send: async (chunks) => await lease.connection.send(chunks),
		async close() {
			await lease.connection.close();
			lease.release();
		},
		abort() {
			lease.connection.abort();
			lease.release();
		},
	};
}

/** A sign-in that ran out, or a cap that earlier executions used up, can take any words. */
function mayBeStale({ taken, refusals }: Offer): boolean {
	return taken.length === 0 && refusals.some((one) => classifyRefusal(one, false) !== 'own');
}

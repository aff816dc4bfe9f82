import { MailError } from '../errors';
import type { ImapSession } from './ImapSession';
import { withFolder } from './list';

/** `null` where the server sets no limit of that kind. */
export interface Quota {
	folder: string;
	usedBytes: number | null;
	limitBytes: number | null;
	usedPercent: number | null;
	usedEmails: number | null;
	limitEmails: number | null;
}

export async function folderQuota(session: ImapSession, typed: string): Promise<Quota> {
	if (![...session.client.capabilities.keys()].some((name) => name.startsWith('QUOTA'))) {
		throw new MailError('NOT_SUPPORTED', 'This server does not report quotas', {
			advice: "Look the quota up in the provider's settings.",
		});
	}
	const { path, storage, message } = await withFolder(session, typed, (candidate) =>
		session.run(`tell the quota of "${candidate}"`, (client) => client.getQuota(candidate)),
	);
	const { usage = null, limit = null } = storage ?? {};
	return {
		folder: path,
		usedBytes: usage,
		limitBytes: limit,
		usedPercent: usage !== null && limit ? Math.round((1000 * usage) / limit) / 10 : null,
		usedEmails: message?.usage ?? null,
		limitEmails: message?.limit ?? null,
	};
}

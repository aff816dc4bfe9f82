import { hash } from 'node:crypto';

import type { MailboxPlace } from './mailbox';

function accountPart(accountKey: string): string {
	return hash('sha256', accountKey).slice(0, 8);
}

/** Made only from what the server assigns, so that a sender cannot forge it. Users store it. */
export function mailId({ accountKey, folder, uidValidity }: MailboxPlace, uid: string): string {
	const mailPart = hash('sha256', JSON.stringify([accountKey, folder, uidValidity, uid]));
	return accountPart(accountKey) + mailPart.slice(0, 24);
}

export function isMailOfAccount(id: string, accountKey: string): boolean {
	return id.startsWith(accountPart(accountKey));
}

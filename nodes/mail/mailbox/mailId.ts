import { digest } from '../digest';
import type { MailboxPlace } from './mailbox';

function accountPart(accountKey: string): string {
	return digest(accountKey, 8);
}

/** Made only from what the server assigns, so that a sender cannot forge it. Users store it. */
export function mailId({ accountKey, folder, uidValidity }: MailboxPlace, uid: string): string {
	return accountPart(accountKey) + digest([accountKey, folder, uidValidity, uid], 24);
}

export function isMailOfAccount(id: string, accountKey: string): boolean {
	return id.startsWith(accountPart(accountKey));
}

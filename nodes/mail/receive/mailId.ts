import { hash } from 'node:crypto';

import type { MailboxPlace } from '../transport/mailbox';

/** Made only from what the server assigns, so that a sender cannot forge it. Users store it. */
export function mailId({ accountKey, folder, uidValidity }: MailboxPlace, uid: string): string {
	return hash('sha256', JSON.stringify([accountKey, folder, uidValidity, uid])).slice(0, 32);
}

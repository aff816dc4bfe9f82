import { hash } from 'node:crypto';

/** Lines that servers with mbox files rewrite as mail is read. */
const BOOKKEEPING = /^(Status|X-Status|X-Keywords|X-UID|X-IMAP(base)?|Content-Length):.*\r?\n/gim;

/** Stands in for a UIDL. The server's own Received line tells two deliveries apart. */
export function headerDigest(headers: Buffer): string {
	return hash('sha256', headers.toString('latin1').replace(BOOKKEEPING, '')).slice(0, 40);
}

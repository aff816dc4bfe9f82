import { hash } from 'node:crypto';

import type { MailboxPlace } from '../../mailbox/mailbox';

/** Users' databases hold rows of these names: a change needs a new version and a migration. */
const FORMAT = 'ledger1';

function digest(...parts: string[]): string {
	return hash('sha256', JSON.stringify(parts)).slice(0, 32);
}

export function folderRow(place: Omit<MailboxPlace, 'uidValidity'>, name: string): string {
	return `${FORMAT}/${digest(place.accountKey, place.folder)}/${name}`;
}

/** A row that holds for one UIDVALIDITY. */
export function epochRow(place: MailboxPlace, name: string): string {
	return folderRow(place, `${Number(place.uidValidity)}/${name}`);
}

export function mailRow(place: MailboxPlace, uid: string): string {
	return epochRow(place, `mail/${digest(uid)}`);
}

export function receiptRow(batchId: string, name: string): string {
	return `${FORMAT}/receipt/${batchId}/${name}`;
}

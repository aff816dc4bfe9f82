import { hash } from 'node:crypto';

import { digest } from '../../digest';

/**
 * The stored format of idempotency keys, version 2. A change here needs a migration.
 *
 * keys2/<period>/<id>   a KeyRow, in the period in which the key was first used
 * keys2/swept           the last period in which all expired keys were removed
 */
export interface KeyRow {
	/** Names the attempt that is under way, or that a crash has cut off. */
	claim?: string;
	/** Every recipient has the email, so the key is used up. */
	isSent?: true;
	/** Digests of addresses. Keys from format 1 have none. */
	accepted?: string[];
	uncertain?: string[];
	/** Only in a key of the editor's hold. It stands for one recipient, who is uncertain unless `isSent`. */
	messageId?: string;
	/** Format 1 recorded who has this email in further rows. */
	hasFormat1Parts?: true;
}

export interface Deliveries {
	accepted: string[];
	/** These may have the email. */
	uncertain: string[];
}

export const KEYS = 'keys2/';
export const SWEPT = `${KEYS}swept`;
const PERIOD_MS = 30 * 24 * 60 * 60 * 1000;

export function periodAt(time = Date.now()): number {
	return Math.floor(time / PERIOD_MS);
}

/** The ID is the same as in format 1, where `part` was an attempt's number or a recipient. */
export function rowName(period: number, key: string, part: number | string = 0): string {
	return `${KEYS}${period}/${digest([key, part], 20)}`;
}

export function periodOf(rowName: string): number {
	return Number(rowName.split('/')[1]);
}

export function addressDigest(address: string): string {
	return hash('sha256', address.toLowerCase(), 'base64url').slice(0, 12);
}

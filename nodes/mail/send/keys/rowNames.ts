import { hash } from 'node:crypto';

/**
 * The stored format, version 1. Changing anything here makes every node forget its keys.
 *
 * sent1/<period>/<id>             an attempt under a key, or one recipient of a key
 * sent1/<period>/page/<n>         taken by whoever writes page n of the period's index
 * sent1/<period>/page/<n>/ids     that page: the IDs of up to 32 rows
 * sent1/<period>/swept            the periods before the last one are gone
 */
export const PERIOD_MS = 30 * 24 * 60 * 60 * 1000;
export const ID_DIGITS = 20;

export function periodAt(time: number): number {
	return Math.floor(time / PERIOD_MS);
}

/** `part` is an attempt's number or a recipient's address. */
export function rowId(key: string, part: number | string): string {
	const name = JSON.stringify([key, typeof part === 'string' ? part.toLowerCase() : part]);
	return hash('sha256', name).slice(0, ID_DIGITS);
}

export function rowName(period: number, name: string): string {
	return `sent1/${period}/${name}`;
}

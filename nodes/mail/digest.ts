import { hash } from 'node:crypto';

/**
 * The first `length` hex digits of a SHA-256. A list is hashed as JSON, which keeps its parts apart.
 * Stored rows are named by this, so its result must never change.
 */
export function digest(data: string | Buffer | unknown[], length: number): string {
	return hash('sha256', Array.isArray(data) ? JSON.stringify(data) : data).slice(0, length);
}

import { parseFlag } from '../../mail/transport/imap/flags';
import { readList } from './readValue';

/** Flags and keywords, picked from a list or typed. */
export function readFlags(value: unknown): string[] {
	return readList(value, /[\s,;、，]/).map(parseFlag);
}

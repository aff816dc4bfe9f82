import { parseFlag } from '../../mail/transport/imap/flags';
import { readWords } from './readValue';

/** Flags and keywords, picked from a list or typed. */
export function readFlags(value: unknown): string[] {
	return readWords(value).map(parseFlag);
}

import { MailError } from '../../errors/MailError';
import { findCharset, spellingKey } from './charset';

export function detectionMode(encoding: string): 'auto' | 'japanese' | undefined {
	const key = spellingKey(encoding);
	if (key === 'auto' || encoding.trim() === '') return 'auto';
	return key === 'jisautodetect' ? 'japanese' : undefined;
}

/** Checks the Encoding option for receiving: a charset, `auto` or `JISAutoDetect`. */
export function checkEncoding(name: string): void {
	if (!detectionMode(name) && !findCharset(name)) throw unknownEncoding(name);
}

export function unknownEncoding(name: string): MailError {
	return new MailError('UNKNOWN_ENCODING', `The Encoding "${name}" is not known`, {
		advice: "Choose one from the list, or type a charset's name, such as windows-1251 or MS932.",
	});
}

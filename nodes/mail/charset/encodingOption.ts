import { MailError } from '../errors';
import { type Charset, extendsAscii, findCharset, spellingKey } from './charset';

export function detectionMode(encoding: string): 'auto' | 'japanese' | undefined {
	const key = spellingKey(encoding);
	if (key === 'auto' || encoding.trim() === '') return 'auto';
	return key === 'jisautodetect' ? 'japanese' : undefined;
}

/** Checks the Encoding option for receiving: a charset, `auto` or `JISAutoDetect`. */
export function checkEncoding(name: string): void {
	if (!detectionMode(name) && !findCharset(name)) throw unknownEncoding(name);
}

/** Checks the Encoding option for sending, and gives the charset to write in. */
export function resolveCharset(name: string): Charset {
	const charset = findCharset(name);
	if (charset && extendsAscii(charset)) return charset;
	if (!charset && !detectionMode(name)) throw unknownEncoding(name);
	throw new MailError('UNKNOWN_ENCODING', `Emails cannot be sent in the Encoding "${name}"`, {
		advice: 'Choose UTF-8, or another charset from the list.',
	});
}

function unknownEncoding(name: string): MailError {
	return new MailError('UNKNOWN_ENCODING', `The Encoding "${name}" is not known`, {
		advice: "Choose one from the list, or type a charset's name, such as windows-1251 or MS932.",
	});
}

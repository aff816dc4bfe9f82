import { MailError } from '../../errors/MailError';
import { type Charset, extendsAscii, findCharset } from './charset';
import { detectionMode, unknownEncoding } from './checkEncoding';

/** Checks the Encoding option for sending, and gives the charset to write in. */
export function resolveCharset(name: string): Charset {
	const charset = findCharset(name);
	if (charset && extendsAscii(charset)) return charset;
	if (!charset && !detectionMode(name)) throw unknownEncoding(name);
	throw new MailError('UNKNOWN_ENCODING', `Emails cannot be sent in the Encoding "${name}"`, {
		advice: 'Choose UTF-8, or another charset from the list.',
	});
}

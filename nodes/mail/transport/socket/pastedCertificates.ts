import { X509Certificate } from 'node:crypto';

import { MailError } from '../../errors/MailError';

const PEM_BLOCK = /-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----/g;

/**
 * Rebuilds each certificate as PEM. Pasting turns line breaks into spaces or `\n`, and Node passes
 * over such a certificate without a word.
 */
export function pastedCertificates(text: string): string[] {
	const unescaped = text.replace(/\\[rn]/g, '').replace(/\s+/g, ' ');
	const blocks = Array.from(unescaped.matchAll(PEM_BLOCK), ([, base64]) => base64);
	try {
		return (blocks.length > 0 ? blocks : [unescaped]).map((base64) =>
			new X509Certificate(Buffer.from(base64, 'base64')).toString(),
		);
	} catch {
		throw new MailError('INVALID_SETTING', "'CA Certificate' does not hold a certificate", {
			advice:
				'Paste the whole PEM text, from -----BEGIN CERTIFICATE----- to -----END CERTIFICATE-----, or leave the field empty.',
		});
	}
}

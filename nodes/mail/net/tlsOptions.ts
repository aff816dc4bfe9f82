import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';

import { MailError } from '../errors';
import type { Endpoint } from './account';

/** For implicit TLS and for STARTTLS. A pasted CA takes the place of the public ones. */
export function tlsOptions(endpoint: Endpoint): ConnectionOptions {
	const { host, caCertificate, allowUnauthorizedCerts } = endpoint;
	return {
		host,
		rejectUnauthorized: !allowUnauthorizedCerts,
		// RFC 6066, 3: the server name is never an address, and has no final dot.
		...(!isIP(host) && { servername: host.replace(/\.$/, '') }),
		// People paste an intermediate, or the server's own certificate, as often as the root.
		...(caCertificate?.trim() && {
			ca: pastedCertificates(caCertificate),
			allowPartialTrustChain: true,
		}),
	};
}

const PEM_BLOCK = /-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----/g;

/**
 * Rebuilds each certificate as PEM. Pasting turns line breaks into spaces or `\n`, and Node passes
 * over such a certificate without a word.
 */
function pastedCertificates(text: string): string[] {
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

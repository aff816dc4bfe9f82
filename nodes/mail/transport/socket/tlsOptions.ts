import { isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';

import type { ConnectionContext, Endpoint } from '../account';
import { permittedLookup } from './networkPolicy';
import { pastedCertificates } from './pastedCertificates';

/** For implicit TLS and for STARTTLS. A pasted CA takes the place of the public ones. */
export function tlsOptions(endpoint: Endpoint, context: ConnectionContext): ConnectionOptions {
	const { host, caCertificate, allowUnauthorizedCerts } = endpoint;
	const lookup = permittedLookup(host, context);
	return {
		host,
		rejectUnauthorized: !allowUnauthorizedCerts,
		// RFC 6066, 3: the server name is never an address, and has no final dot.
		...(!isIP(host) && { servername: host.replace(/\.$/, '') }),
		...(lookup && { lookup }),
		// People paste an intermediate, or the server's own certificate, as often as the root.
		...(caCertificate?.trim() && {
			ca: pastedCertificates(caCertificate),
			allowPartialTrustChain: true,
		}),
	};
}

import { randomUUID } from 'node:crypto';
import { isIP } from 'node:net';
import { generate } from 'selfsigned';

/** PEM texts. `cert` and `key` are the server's; `ca` is what a client must trust. */
export interface Certificates {
	ca: string;
	cert: string;
	key: string;
}

const DAY_MS = 24 * 60 * 60 * 1000;
// Elliptic-curve keys take milliseconds to make, where RSA keys take up to a second.
const KEY = { keyType: 'ec', curve: 'P-256', algorithm: 'sha256' } as const;

let shared: Promise<Certificates> | undefined;

/** A private CA and a certificate for localhost and 127.0.0.1, the same at each call. */
export function certificates() {
	return (shared ??= createCertificates());
}

/** A new CA and certificate, for tests of a wrong CA, a wrong name or an expired certificate. */
export async function createCertificates({
	names = ['localhost', '127.0.0.1'],
	expired = false,
} = {}): Promise<Certificates> {
	const notBeforeDate = new Date(Date.now() - 2 * DAY_MS);
	const authority = await generate([{ name: 'commonName', value: `Test CA ${randomUUID()}` }], {
		...KEY,
		notBeforeDate,
		extensions: [
			{ name: 'basicConstraints', cA: true, critical: true },
			{ name: 'keyUsage', keyCertSign: true, critical: true },
		],
	});
	const server = await generate([{ name: 'commonName', value: names[0] }], {
		...KEY,
		notBeforeDate,
		notAfterDate: new Date(Date.now() + (expired ? -DAY_MS : 360 * DAY_MS)),
		ca: { key: authority.private, cert: authority.cert },
		extensions: [
			{ name: 'basicConstraints', cA: false },
			{ name: 'extKeyUsage', serverAuth: true },
			{
				name: 'subjectAltName',
				altNames: names.map((name) =>
					isIP(name) ? { type: 7, ip: name } : { type: 2, value: name },
				),
			},
		],
	});
	return { ca: authority.cert, cert: server.cert, key: server.private };
}

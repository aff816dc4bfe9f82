import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { isIP } from 'node:net';
import { connect as connectTls, type TLSSocket } from 'node:tls';
import type { ConnectionOptions } from 'node:tls';

import { cancelled, MailError } from '../errors';
import type { ConnectionContext, Endpoint } from './account';
import { connectGathering } from './connectGathering';
import { connectionError } from './connectionError';
import { permittedLookup } from './networkPolicy';

export const CONNECT_TIMEOUT_MS = 15_000;

/**
 * Connects, with TLS if the endpoint starts with it. An error on the socket never goes unhandled,
 * and `context.signal` destroys the socket for as long as it lives.
 */
export async function connectSocket(
	endpoint: Endpoint,
	context: ConnectionContext,
): Promise<Socket> {
	const { host, port } = endpoint;
	// Node would take an empty host for localhost.
	if (!host || !Number.isInteger(port) || port < 1 || port > 65_535) {
		throw new MailError('INVALID_SETTING', `"${host}:${port}" is not the address of a server`, {
			advice: "Fill in 'Host', and set 'Port' to a whole number from 1 to 65535.",
		});
	}
	const tls = endpoint.security === 'tls' ? tlsOptions(endpoint) : undefined;
	const lookup = permittedLookup(host, context);
	if (context.signal?.aborted) throw cancelled();

	const address = { host, port, lookup };
	const socket = tls ? connectGathering({ ...tls, ...address }) : connect(address);
	socket.setNoDelay().setKeepAlive(true, 60_000);
	context.onSocket?.(socket);
	// A TLS socket on top reports this error. Destroying that one too would make it close silently.
	const cancel = (): void => void socket.destroy(cancelled());
	context.signal?.addEventListener('abort', cancel);
	socket.once('close', () => context.signal?.removeEventListener('abort', cancel));
	await established(socket, 'connect', endpoint, context);
	context.onStep?.('connect', `${host}:${port}`);
	if (tls) await established(socket, 'secureConnect', endpoint, context);
	return socket;
}

/** Starts TLS on an open socket, which the caller must no longer read or write. */
export async function secureSocket(
	socket: Socket,
	endpoint: Endpoint,
	context: ConnectionContext,
): Promise<TLSSocket> {
	const secure = connectTls({ ...tlsOptions(endpoint), socket });
	await established(secure, 'secureConnect', endpoint, context);
	return secure;
}

export function describeTls(socket: TLSSocket): string {
	return `${socket.getProtocol()}, certificate ${socket.authorized ? 'verified' : 'not verified'}`;
}

async function established(
	socket: Socket,
	event: 'connect' | 'secureConnect',
	endpoint: Endpoint,
	{ signal, onStep, timeoutMs = CONNECT_TIMEOUT_MS }: ConnectionContext,
): Promise<void> {
	socket.on('error', () => {});
	const limitMs = Math.min(timeoutMs, CONNECT_TIMEOUT_MS);
	const giveUp = (): void => void socket.destroy(new Error(`timeout after ${limitMs / 1000} s`));
	const timer = setTimeout(giveUp, limitMs);
	try {
		await once(socket, event, { signal });
		if (event === 'secureConnect') onStep?.('tls', describeTls(socket as TLSSocket));
	} catch (error) {
		socket.destroy();
		throw connectionError(error, endpoint);
	} finally {
		clearTimeout(timer);
	}
}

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

import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { connect as connectTls, type TLSSocket } from 'node:tls';

import { cancelled, MailError } from '../errors';
import type { ConnectionContext, Endpoint } from './account';
import { connectGathering } from './connectGathering';
import { connectionError } from './connectionError';
import { permittedLookup } from './networkPolicy';
import { tlsOptions } from './tlsOptions';

export const CONNECT_TIMEOUT_MS = 15_000;

/**
 * Connects, with TLS if the endpoint starts with it. An error on the socket never goes unhandled,
 * and `context.signal` destroys the socket for as long as it lives.
 */
export async function connectSocket(
	endpoint: Endpoint,
	context: ConnectionContext,
): Promise<Socket> {
	const { host, port } = checkAddress(endpoint);
	const tls = endpoint.security === 'tls' ? tlsOptions(endpoint, context) : undefined;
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
	return tls ? await handshake(socket as TLSSocket, endpoint, context) : socket;
}

/** Starts TLS on an open socket, which the caller must no longer read or write. */
export async function secureSocket(
	socket: Socket,
	endpoint: Endpoint,
	context: ConnectionContext,
): Promise<TLSSocket> {
	return await handshake(
		connectTls({ ...tlsOptions(endpoint, context), socket }),
		endpoint,
		context,
	);
}

async function handshake(
	secure: TLSSocket,
	endpoint: Endpoint,
	context: ConnectionContext,
): Promise<TLSSocket> {
	await established(secure, 'secureConnect', endpoint, context);
	const trust = secure.authorized ? 'certificate verified' : 'certificate not verified';
	context.onStep?.('tls', `${secure.getProtocol()}, ${trust}`);
	return secure;
}

function checkAddress(endpoint: Endpoint): Endpoint {
	const { host, port } = endpoint;
	// Node would take an empty host for localhost.
	if (host && Number.isInteger(port) && port >= 1 && port <= 65_535) return endpoint;
	throw new MailError('INVALID_SETTING', `"${host}:${port}" is not the address of a server`, {
		advice: "Fill in 'Host', and set 'Port' to a whole number from 1 to 65535.",
	});
}

async function established(
	socket: Socket,
	event: 'connect' | 'secureConnect',
	endpoint: Endpoint,
	{ signal, timeoutMs = CONNECT_TIMEOUT_MS }: ConnectionContext,
): Promise<void> {
	socket.on('error', () => {});
	const limitMs = Math.min(timeoutMs, CONNECT_TIMEOUT_MS);
	const timer = setTimeout(
		() => socket.destroy(new Error(`timeout after ${limitMs / 1000} s`)),
		limitMs,
	);
	try {
		await once(socket, event, { signal });
	} catch (error) {
		socket.destroy();
		throw connectionError(error, endpoint);
	} finally {
		clearTimeout(timer);
	}
}

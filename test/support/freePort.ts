import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

// Below the range from which the system numbers outgoing connections, so that none of those
// takes the port before its server starts, or while that server is stopped.
const FIRST_PORT = 11_000;
const LAST_PORT = 32_000;

const given = new Set<number>();

/** A loopback port on which nothing listens. */
export async function freePort(): Promise<number> {
	for (;;) {
		const port = randomInt(FIRST_PORT, LAST_PORT);
		if (given.has(port)) continue;
		given.add(port);
		if (await canListen(port)) return port;
	}
}

function canListen(port: number) {
	return new Promise<boolean>((resolve, reject) => {
		const server = createServer();
		server.once('error', (error: NodeJS.ErrnoException) =>
			error.code === 'EADDRINUSE' ? resolve(false) : reject(error),
		);
		server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
	});
}

import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

// Below the range from which the system numbers outgoing connections, so that none of those
// takes the port before its server starts, or while that server is stopped.
const FIRST_PORT = 11_000;
const LAST_PORT = 32_000;

/** A loopback port on which nothing listens, and which no other test process will be given. */
export async function freePort(): Promise<number> {
	for (;;) {
		const port = randomInt(FIRST_PORT, LAST_PORT);
		// The UDP port of the same number is the reservation. It lasts as long as this process.
		const reservation = createSocket('udp4').unref();
		const probe = createServer();
		try {
			await once(reservation.bind(port, '127.0.0.1'), 'listening');
			await once(probe.listen(port, '127.0.0.1'), 'listening');
			await once(probe.close(), 'close');
			return port;
		} catch (error) {
			reservation.close();
			if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
		}
	}
}

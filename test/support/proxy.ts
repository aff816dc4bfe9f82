import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import type { AddressInfo, Socket } from 'node:net';

/** Bytes on their way in one direction before the sender is held up, as by a TCP window. */
const WINDOW_BYTES = 4 * 1024 * 1024;

interface Link {
	client: Socket;
	server: Socket;
	dead: boolean;
}

/** A TCP proxy on loopback that adds a round-trip time, and breaks links on request. */
export class TcpProxy {
	/** Connections accepted so far. */
	connections = 0;

	private readonly links = new Set<Link>();
	private swallowing = false;
	private readonly listener = createServer({ allowHalfOpen: true, noDelay: true }, (client) =>
		this.accept(client),
	);

	constructor(
		private readonly targetPort: number,
		private readonly roundTripMs: number,
	) {}

	get port() {
		return (this.listener.address() as AddressInfo).port;
	}

	/** Connections that the client has not closed. */
	get openConnections() {
		return [...this.links].filter(({ client }) => client.readable).length;
	}

	async listen() {
		await once(this.listener.listen(0, '127.0.0.1'), 'listening');
	}

	/** Open links go silent for good, without closing. So do new ones, until `restore`. */
	blackHole() {
		this.swallowing = true;
		for (const link of this.links) link.dead = true;
	}

	restore() {
		this.swallowing = false;
	}

	/** Breaks every open link with a TCP reset. */
	reset() {
		for (const { client, server } of this.links) {
			client.resetAndDestroy();
			server.destroy();
		}
		this.links.clear();
	}

	async close() {
		this.reset();
		await new Promise((resolve) => this.listener.close(resolve));
	}

	private accept(client: Socket) {
		this.connections++;
		const server = connect({
			host: '127.0.0.1',
			port: this.targetPort,
			allowHalfOpen: true,
			noDelay: true,
		});
		const link = { client, server, dead: this.swallowing };
		this.links.add(link);
		// The TCP handshake costs a round trip too.
		const openAt = performance.now() + this.roundTripMs;
		this.carry(link, client, server, openAt);
		this.carry(link, server, client, openAt);
	}

	/** Each chunk is late by half a round trip; chunks overlap, so throughput is not divided. */
	private carry(link: Link, from: Socket, to: Socket, openAt: number) {
		const queue: Array<{ due: number; arrive: () => void }> = [];
		let inFlight = 0;

		const deliverDue = () => {
			while (queue.length > 0 && queue[0].due <= performance.now()) {
				const { arrive } = queue.shift()!;
				if (!link.dead) arrive();
			}
			if (queue.length > 0) setTimeout(deliverDue, queue[0].due - performance.now()).unref();
		};
		const send = (arrive: () => void) => {
			const due = Math.max(performance.now(), openAt) + this.roundTripMs / 2;
			if (!link.dead && queue.push({ due, arrive }) === 1) deliverDue();
		};

		from.on('data', (chunk: Buffer) => {
			if (link.dead) return;
			inFlight += chunk.length;
			if (inFlight > WINDOW_BYTES) from.pause();
			send(() =>
				to.write(chunk, () => {
					inFlight -= chunk.length;
					if (inFlight <= WINDOW_BYTES) from.resume();
				}),
			);
		});
		from.on('end', () => send(() => to.end()));
		from.on('error', () => send(() => to.resetAndDestroy()));
		from.on('close', () => {
			if (to.closed) this.links.delete(link);
		});
	}
}

export async function startProxy(targetPort: number, { roundTripMs = 0 } = {}) {
	const proxy = new TcpProxy(targetPort, roundTripMs);
	await proxy.listen();
	return proxy;
}

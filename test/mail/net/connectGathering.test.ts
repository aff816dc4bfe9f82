import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer } from 'node:tls';

import { ReceivedChunks } from '../../../nodes/mail/freeMemory';
import { connectGathering } from '../../../nodes/mail/net/connectGathering';
import { certificates } from '../../support/certificates';

/** A link to a server that sends `bytes` in TLS records of that size, and then ends. */
async function receiving(bytes: Buffer, recordBytes: number) {
	const { key, cert } = await certificates();
	const server = createServer({ key, cert }, (socket) => {
		socket.setMaxSendFragment(recordBytes);
		socket.on('error', () => {}).end(bytes);
		server.close();
	});
	await once(server.listen(0, '127.0.0.1'), 'listening');
	const { port } = server.address() as AddressInfo;
	return connectGathering({ host: '127.0.0.1', port, rejectUnauthorized: false });
}

test.each([512, 1400, 4096, 16_384])(
	'records of %i bytes arrive whole and before the end, also for a slow reader',
	async (recordBytes) => {
		const bytes = randomBytes(100 * recordBytes);
		const chunks: Buffer[] = [];
		for await (const chunk of await receiving(bytes, recordBytes)) {
			if (chunks.push(chunk) < 4) await sleep(20);
		}
		expect(Buffer.concat(chunks).equals(bytes)).toBe(true);
	},
);

test('a thousand records come as far fewer chunks, which are freed only once they are spent', async () => {
	const bytes = randomBytes(1000 * 4096);
	const socket = await receiving(bytes, 4096);
	const received = new ReceivedChunks();
	const chunks: Buffer[] = [];
	socket.on('data', received.add).on('data', (chunk) => chunks.push(chunk));
	await once(socket, 'end');
	expect(chunks.length).toBeLessThan(250);

	const half = bytes.length / 2;
	received.spend(half);
	const left = Buffer.concat(chunks.filter(({ length }) => length > 0));
	expect(left.length).toBeLessThan(0.6 * bytes.length);
	expect(left.subarray(-half).equals(bytes.subarray(half))).toBe(true);
});

test('a reader that takes nothing holds the server back', async () => {
	const socket = await receiving(Buffer.alloc(32 * 1024 * 1024), 16_384);
	await once(socket, 'readable');
	await sleep(200);
	expect(socket.readableLength).toBeLessThan(1024 * 1024);
	socket.destroy();
});

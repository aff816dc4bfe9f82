import { once } from 'node:events';
import type { AddressInfo, Socket } from 'node:net';
import { createServer } from 'node:tls';

import { certificates } from '../support/certificates';

const END_OF_LINE = '\r\n';
const END_OF_MAIL = '\r\n.\r\n';

const REPLIES: Record<string, string> = {
	EHLO: '250-localhost\r\n250-PIPELINING\r\n250-8BITMIME\r\n250 AUTH PLAIN',
	AUTH: '235 OK',
	DATA: '354 Go on',
	QUIT: '221 Bye',
};

interface Mails {
	received: number;
	/** While it is set, the sink keeps each mail's text until its end. */
	onMail?: (raw: Buffer) => void;
}

function serve(socket: Socket, mails: Mails) {
	let unread = '';
	let ending = END_OF_LINE;
	socket.on('error', () => socket.destroy());
	socket.setEncoding('latin1').on('data', (text) => {
		unread += text;
		let replies = '';
		for (let end; (end = unread.indexOf(ending)) >= 0;) {
			const verb = ending === END_OF_LINE ? unread.slice(0, 4).toUpperCase() : '';
			if (ending === END_OF_MAIL) {
				mails.received++;
				mails.onMail?.(Buffer.from(unread.slice(0, end), 'latin1'));
			}
			unread = unread.slice(end + ending.length);
			ending = verb === 'DATA' ? END_OF_MAIL : END_OF_LINE;
			replies += (REPLIES[verb] ?? '250 OK') + END_OF_LINE;
		}
		if (ending === END_OF_MAIL && !mails.onMail) unread = unread.slice(-END_OF_MAIL.length);
		if (replies) socket.write(replies);
	});
	socket.write(`220 localhost${END_OF_LINE}`);
}

export type SmtpSink = Awaited<ReturnType<typeof startSmtpSink>>;

/**
 * Accepts everything over TLS, and counts the mails. The tests' server waits 100 ms before its
 * greeting, which would be unfair to a peer that connects for each mail.
 */
export async function startSmtpSink() {
	const { ca, cert, key } = await certificates();
	const mails: Mails = { received: 0 };
	const server = createServer({ cert, key, noDelay: true }, (socket) => serve(socket, mails));
	await once(server.listen(0, '127.0.0.1'), 'listening');
	const { port } = server.address() as AddressInfo;
	const login = { user: 'user', password: 'secret' };
	const credential = { host: '127.0.0.1', port, security: 'tls', caCertificate: ca, ...login };
	return Object.assign(mails, { port, credential });
}

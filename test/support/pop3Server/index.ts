import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { createSecureContext, type SecureContext } from 'node:tls';

import type { MailboxAccount } from '../../../nodes/mail/net/account';
import { certificates, type Certificates } from '../certificates';
import { freePort } from '../freePort';
import { Maildrop } from './Maildrop';
import type { Pop3Command, Pop3ServerOptions } from './options';
import { Session } from './Session';

export type { Pop3Command, Pop3Fault, Pop3ServerOptions } from './options';

export async function startPop3Server(options: Pop3ServerOptions = {}) {
	const server = new Pop3Server(
		{ security: 'tls', users: { 'inbox@example.com': 'pop3-secret' }, ...options },
		options.port ?? (await freePort()),
		options.certificates ?? (await certificates()),
	);
	await server.start();
	return server;
}

/** An in-memory POP3 server on loopback. */
export class Pop3Server {
	readonly host = '127.0.0.1';
	readonly ca: string;
	readonly secureContext: SecureContext;
	readonly commands: Pop3Command[] = [];
	/** Totals since the start. */
	connections = 0;
	logins = 0;
	/** The most commands that ever waited for their replies on one connection. */
	deepestPipeline = 0;

	private readonly maildrops = new Map<string, Maildrop>();
	private readonly sockets = new Set<Socket>();
	private readonly listener = createServer({ noDelay: true }, (socket) => {
		this.sockets.add(socket);
		socket.on('error', () => {}).on('close', () => this.sockets.delete(socket));
		new Session(this, socket, ++this.connections);
	});
	private nextUid = 1;

	constructor(
		readonly options: Pop3ServerOptions,
		readonly port: number,
		{ ca, cert, key }: Certificates,
	) {
		this.ca = ca;
		this.secureContext = createSecureContext({ cert, key });
	}

	get user() {
		return Object.keys(this.options.users!)[0];
	}

	get openConnections() {
		return this.sockets.size;
	}

	/** The commands' first words, in order. */
	get verbs() {
		return this.commands.map(({ verb }) => verb);
	}

	/** The data of a `mailroomPop3Api` credential. */
	credential(user = this.user) {
		const { host, port, ca, options } = this;
		const password = options.users![user.replace(/^recent:/, '')];
		return { host, port, security: options.security!, user, password, caCertificate: ca };
	}

	account(name = this.user): MailboxAccount {
		const { user, password, ...endpoint } = this.credential(name);
		return { ...endpoint, protocol: 'pop3', login: { type: 'password', user, password } };
	}

	/** Returns the UIDL. A string's line breaks become CRLF; a Buffer is kept as it is. */
	add(mail: Buffer | string, given: { user?: string; uid?: string; size?: number } = {}) {
		const bytes = typeof mail === 'string' ? Buffer.from(mail.replace(/\r?\n/g, '\r\n')) : mail;
		const { user, uid = `uid-${this.nextUid++}`, size = bytes.length } = given;
		this.maildrop(user).mails.push({ uid, bytes, size, hidden: false });
		return uid;
	}

	/** The mail that is neither deleted nor hidden. */
	mails(user = this.user) {
		return this.maildrop(user).mails.filter(({ hidden }) => !hidden);
	}

	uids(user = this.user) {
		return this.mails(user).map(({ uid }) => uid);
	}

	maildrop(user = this.user) {
		if (!this.maildrops.has(user)) this.maildrops.set(user, new Maildrop());
		return this.maildrops.get(user)!;
	}

	dropConnections() {
		for (const socket of this.sockets) socket.destroy();
	}

	/** Also after `stop`: the port and the mail stay the same. */
	async start() {
		await once(this.listener.listen(this.port, this.host), 'listening');
	}

	async stop() {
		const closed = new Promise((resolve) => this.listener.close(resolve));
		this.dropConnections();
		await closed;
	}
}

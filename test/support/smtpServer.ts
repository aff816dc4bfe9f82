import { once } from 'node:events';
import type { AddressInfo, Socket } from 'node:net';
import { SMTPServer, type SMTPServerOptions, type SMTPServerSession } from 'smtp-server';

import type { Security, SmtpAccount } from '../../nodes/mail/net/account';
import { certificates } from './certificates';

export interface ReceivedMail {
	from: string;
	to: string[];
	raw: Buffer;
	/** The parameters of MAIL FROM and of each RCPT TO. */
	parameters: Array<Record<string, unknown>>;
	/** Counted from 1. */
	connection: number;
}

/** A reply such as `451 4.3.0 Later`, `drop` to cut the link, or nothing to accept. */
type Answer = string | undefined | void;
type Hook<T> = (subject: T, connection: number) => Answer | Promise<Answer>;

export interface SmtpScript {
	onConnect?: Hook<{ open: number }>;
	onAuth?: Hook<{ method: string; user: string; secret: string }>;
	onMailFrom?: Hook<string>;
	onRecipient?: Hook<string>;
	/** At the first bytes of the mail. Only `drop` has an effect. */
	onFirstBytes?: Hook<string[]>;
	/** After the last byte. With `drop` the mail is kept, and the client never learns it. */
	onMail?: Hook<ReceivedMail>;
}

export interface SmtpServerOptions extends SmtpScript {
	/** `none` by default. */
	security?: Security;
	port?: number;
	user?: string;
	password?: string;
	/** Turns XOAUTH2 on. A refused token gets a continuation, as from Gmail. */
	acceptsToken?: (token: string, user: string) => boolean;
	/** False for a sink: `mails` then holds the envelopes with an empty `raw`. */
	keepBodies?: boolean;
	/** Passed to smtp-server, such as `authOptional`, `hidePIPELINING`, `hideDSN` or `size`. */
	server?: SMTPServerOptions;
}

export type SmtpServer = Awaited<ReturnType<typeof startSmtpServer>>;

/** An SMTP server on loopback. Assign to `script` to change its behaviour while it runs. */
export async function startSmtpServer(options: SmtpServerOptions = {}) {
	const { security = 'none', user = 'user', password = 'secret', keepBodies = true } = options;
	const { ca, cert, key } = await certificates();
	const script: SmtpScript = { ...options };
	const mails: ReceivedMail[] = [];
	const stats = { connections: 0, open: 0, mostOpen: 0, logins: 0 };
	const links = new Map<number | undefined, { socket: Socket; number: number }>();

	const closed = (remotePort?: number) => void (links.delete(remotePort) && stats.open--);

	type Done = (error?: Error | null, response?: string) => void;
	async function ask<T>(
		hook: Hook<T> | undefined,
		subject: T,
		session: SMTPServerSession,
		done: Done,
		keep?: () => void,
	) {
		const link = links.get(session.remotePort);
		const answer = (await hook?.(subject, link?.number ?? 0)) || '250 OK';
		if (!/^[45]/.test(answer)) keep?.();
		if (answer === 'drop') link?.socket.destroy();
		else if (answer.startsWith('2')) done(null, answer.slice(4));
		else done(Object.assign(new Error(answer.slice(4)), { responseCode: parseInt(answer) }));
	}

	const server = new SMTPServer({
		name: 'localhost',
		cert,
		key,
		secure: security === 'tls',
		// Its other way to start TLS crashes Node when a link is cut during the handshake.
		needsUpgrade: security === 'tls',
		disabledCommands: security === 'none' ? ['STARTTLS'] : [],
		allowInsecureAuth: security === 'none',
		authMethods: ['PLAIN', 'LOGIN', ...(options.acceptsToken ? ['XOAUTH2'] : [])],
		disableReverseLookup: true,
		hideDSN: false,
		...options.server,
		onConnect: (session, done) => void ask(script.onConnect, { open: stats.open }, session, done),
		onAuth({ method, username = '', password: given, accessToken }, session, done) {
			const secret = accessToken ?? given ?? '';
			void ask(script.onAuth, { method, user: username, secret }, session, (error) => {
				if (error) return done(error);
				const valid = accessToken
					? options.acceptsToken?.(accessToken, username)
					: username === user && given === password;
				if (valid) stats.logins++;
				done(null, valid ? { user: username } : { data: { status: '401', schemes: 'bearer' } });
			});
		},
		// STARTTLS takes our listener off the socket.
		onClose: ({ remotePort }) => closed(remotePort),
		onMailFrom: ({ address }, session, done) => void ask(script.onMailFrom, address, session, done),
		onRcptTo: ({ address }, session, done) => void ask(script.onRecipient, address, session, done),
		onData(stream, session, done) {
			const { mailFrom, rcptTo } = session.envelope;
			const to = rcptTo.map(({ address }) => address);
			const chunks: Buffer[] = [];
			const link = links.get(session.remotePort);
			stream.once('data', () => void ask(script.onFirstBytes, to, session, () => {}));
			stream.on('data', (chunk: Buffer) => keepBodies && chunks.push(chunk));
			stream.on('end', () => {
				const mail = {
					from: mailFrom ? mailFrom.address : '',
					to,
					raw: Buffer.concat(chunks),
					parameters: [mailFrom, ...rcptTo].map((entry) => ({ ...(entry && entry.args) })),
					connection: link?.number ?? 0,
				};
				void ask(script.onMail, mail, session, done, () => mails.push(mail));
			});
		},
	} as SMTPServerOptions);

	server.on('error', () => {});
	server.server.on('connection', (socket: Socket) => {
		// Else each pipelined reply waits 40 ms for the client's acknowledgement.
		const { remotePort } = socket.setNoDelay();
		links.set(remotePort, { socket, number: ++stats.connections });
		stats.mostOpen = Math.max(stats.mostOpen, ++stats.open);
		socket.once('close', () => closed(remotePort));
	});
	await once(server.listen(options.port ?? 0, '127.0.0.1'), 'listening');
	const { port } = server.server.address() as AddressInfo;
	const endpoint = { host: '127.0.0.1', port, security, caCertificate: ca };
	const dropAll = () => links.forEach(({ socket }) => socket.destroy());

	return {
		port,
		script,
		mails,
		stats,
		account: {
			...endpoint,
			protocol: 'smtp',
			login: { type: 'password', user, password },
		} as SmtpAccount,
		/** The data of a `mailroomSmtpApi` credential. */
		credential: { ...endpoint, provider: 'custom', login: 'password', user, password },
		/** Every recipient of every mail, sorted, once for each copy. */
		recipients: () => mails.flatMap(({ to }) => to).sort(),
		dropAll,
		async stop() {
			const stopped = new Promise((resolve) => server.server.close(resolve));
			dropAll();
			await stopped;
		},
	};
}

import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { TLSSocket } from 'node:tls';

import type { MailboxAccount, Security } from '../../../nodes/mail/net/account';
import { type Certificates, certificates } from '../certificates';
import { Connection } from './Connection';
import { Folder, type FolderOptions } from './Folder';
import { folderCommands } from './folderCommands';
import { mailCommands } from './mailCommands';
import { capabilityList, sessionCommands } from './sessionCommands';
import type { Command } from './syntax';

export interface ImapServerOptions {
	/** `tls` by default. */
	security?: Security;
	port?: number;
	user?: string;
	password?: string;
	checkToken?: (token: string, user: string) => boolean | Promise<boolean>;
	loginRefusal?: string;
	greeting?: string;
	capabilities?: string[];
	/** Beside INBOX. */
	folders?: Record<string, FolderOptions>;
	delimiter?: string;
	/** Of the personal namespace. */
	prefix?: string;
	wholeWordSearch?: boolean;
	/** Yahoo: a folder shows only this many of its newest emails until UIDONLY is enabled. */
	partialView?: number;
	/** A search that this matches finds nothing. */
	failsToFind?: RegExp;
	/** Exchange: a search for other text than ASCII gets BADCHARSET. */
	asciiSearch?: boolean;
	/** QQ and Alimail: every search finds every email. */
	ignoresSearchKeys?: boolean;
	/** Proton Bridge: `n:*` is an error in an empty folder. */
	refusesEmptyRange?: boolean;
}

/** Each can be set and unset while clients are connected. */
export interface ImapFaults {
	/** IDLE is accepted and never notifies. */
	silentIdle?: boolean;
	ignoreDone?: boolean;
	/** A connection beyond this many is turned away: with BYE as its greeting, or by a TCP reset. */
	crowded?: { above: number; by: 'bye' | 'reset' };
	/** EXPUNGE and MOVE get a NO. */
	refuseDelete?: boolean;
	/**
	 * What becomes of one mail in a FETCH. `stall` sends half of it and then nothing, `standIn` is
	 * Exchange's notice, and `unavailable` is Yahoo's refusal.
	 */
	fetch?: (
		uid: number,
		part: 'source' | 'headers',
	) => 'empty' | 'omit' | 'refuse' | 'stall' | 'standIn' | 'unavailable' | void;
	/**
	 * Replies only when the client waits, which counts `roundTrips`. `lastFirst` gives all untagged
	 * replies first, and then ends the commands in reverse.
	 */
	holdReplies?: 'inOrder' | 'lastFirst';
	/** Sees each command first. It may give the reply (`NO ...`), or `silence` to give none. */
	command?: (command: Command, client: Connection) => string | void | Promise<string | void>;
}

export const CAPABILITIES = 'IMAP4rev1 SASL-IR LITERAL+ AUTH=PLAIN AUTH=XOAUTH2 ID NAMESPACE'
	.concat(' IDLE UIDPLUS MOVE SPECIAL-USE QUOTA')
	.split(' ');

const NEEDS: Record<string, string> = {
	'UID MOVE': 'MOVE',
	'UID EXPUNGE': 'UIDPLUS',
	IDLE: 'IDLE',
	UNSELECT: 'UNSELECT',
};

/** An IMAP server in memory, on loopback, with one account. */
export class ImapServer {
	readonly host = '127.0.0.1';
	port = 0;
	readonly security: Security;
	readonly user: string;
	password: string;
	readonly delimiter: string;
	readonly capabilities: Set<string>;
	readonly folders = new Map<string, Folder>();
	faults: ImapFaults = {};
	/** Every command so far, without its tag. */
	readonly commands: string[] = [];
	/** The UID of each mail that was sent whole. */
	readonly downloads: number[] = [];
	/** How many there have been. Those still open are `clients`. */
	connections = 0;
	roundTrips = 0;
	readonly clients = new Set<Connection>();
	private readonly listener: Server = createServer({ noDelay: true }, (socket) => {
		void this.serve(socket);
	});

	constructor(
		readonly options: ImapServerOptions,
		readonly certificates: Certificates,
	) {
		this.security = options.security ?? 'tls';
		this.user = options.user ?? 'user@example.com';
		this.password = options.password ?? 'imap-secret';
		this.delimiter = options.delimiter ?? '/';
		this.capabilities = new Set(options.capabilities ?? CAPABILITIES);
		for (const [path, folder] of Object.entries({ INBOX: {}, ...options.folders })) {
			this.createFolder(path, folder);
		}
	}

	/** Also after `close`, on the same port and with the same mail. */
	async listen() {
		await once(this.listener.listen(this.port || (this.options.port ?? 0), this.host), 'listening');
		this.port = (this.listener.address() as AddressInfo).port;
		return this;
	}

	async close() {
		this.dropConnections();
		await new Promise((resolve) => this.listener.close(resolve));
	}

	/** The fields of a `mailroomImapApi` credential for this server. */
	get credential() {
		const { host, port, security, user, password } = this;
		return { host, port, security, user, password, caCertificate: this.certificates.ca };
	}

	account(overrides: Partial<MailboxAccount> = {}): MailboxAccount {
		const { user, password, ...endpoint } = this.credential;
		const login = { type: 'password', user, password } as const;
		return { protocol: 'imap', ...endpoint, login, ...overrides };
	}

	/** Gives the mail's UID. */
	addMail(raw: Buffer | string, options: { folder?: string; flags?: string[]; date?: Date } = {}) {
		const { uid } = this.folder(options.folder).add(Buffer.from(raw), options.flags, options.date);
		return String(uid);
	}

	folder(path = 'INBOX') {
		return this.folders.get(path)!;
	}

	/** One that exists is replaced, under a new UIDVALIDITY, and its sessions are not told. */
	createFolder(path: string, options?: FolderOptions) {
		this.folders.set(path, new Folder(path, options));
		return this.folder(path);
	}

	/** Ends each session in words, as Exchange does with `AccessTokenExpired`. */
	bye(text: string) {
		for (const client of this.clients) client.bye(text);
	}

	dropConnections() {
		for (const { socket } of this.clients) socket.destroy();
	}

	private async serve(plain: Socket) {
		const { above = Infinity, by } = this.faults.crowded ?? {};
		const isOneTooMany = this.clients.size >= above;
		if (isOneTooMany && by === 'reset') return void plain.resetAndDestroy();
		const secure = this.security === 'tls';
		const socket = secure ? new TLSSocket(plain, { isServer: true, ...this.certificates }) : plain;
		if (isOneTooMany)
			return void socket.on('error', () => {}).end('* BYE Too many connections\r\n');
		const client = new Connection(socket, this, secure);
		this.connections++;
		this.clients.add(client);
		plain.on('error', () => {}).on('close', () => this.clients.delete(client));
		client.send(`* OK [CAPABILITY ${capabilityList(client)}] ${this.options.greeting ?? 'Ready'}`);
		try {
			for (;;) {
				const command = await client.readCommand();
				this.commands.push(command.line);
				const scripted = await this.faults.command?.(command, client);
				const reply = scripted || (await this.answer(client, command));
				if (reply && reply !== 'silence') client.send(`${command.tag} ${reply}`);
			}
		} catch {
			client.select();
			client.socket.destroy();
		}
	}

	private async answer(client: Connection, command: Command) {
		const { name } = command;
		const handler =
			sessionCommands[name] ??
			(client.signedIn && (folderCommands[name] ?? (client.folder && mailCommands[name])));
		if (!handler || (NEEDS[name] && !this.capabilities.has(NEEDS[name]))) return 'BAD Not now';
		return await handler(client, command);
	}
}

export async function startImapServer(options: ImapServerOptions = {}) {
	return await new ImapServer(options, await certificates()).listen();
}

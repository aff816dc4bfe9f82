import type { Socket } from 'node:net';

import { isBriefFault } from '../backOff';
import { digest } from '../digest';
import { cancelled, toMailError } from '../errors';
import { type Account, type ConnectionContext, userOf } from './account';
import { assertPermitted } from './networkPolicy';
import { Slots } from './Slots';

/** Dovecot allows 10 IMAP connections and Gmail 15. Triggers and people's own programs need some. */
const USUAL_LIMITS: Record<string, number> = { imap: 8, smtp: 20 };

const USUAL_TIMES = {
	/** How long a connection is kept after its last use. */
	idleMs: 20_000,
	/** An older one is not kept, so that a password which the server has revoked soon stops working. */
	maxAgeMs: 300_000,
	/** How long a kept connection may take over its first answer before it counts as dead. */
	staleMs: 5000,
	/** When no connection has come free for so long, the limit rises by one. */
	stallMs: 30_000,
};

export interface Reusable {
	/** False once the link is gone. */
	readonly usable: boolean;
	/** Says goodbye. Never rejects. */
	close(): Promise<void>;
	abort(): void;
}

/** Connects and signs in, with the very account and context that it is given. */
type Opener<A extends Account, C> = (account: A, context: ConnectionContext) => Promise<C>;

interface Link<C extends Reusable = Reusable> {
	connection: C;
	/** Undefined for a connection that is never shared. */
	identity?: string;
	openedAt: number;
	socket?: Socket;
	/** A connection outlives the execution that opened it, so it cannot use that one's signal. */
	dropping: AbortController;
	expiry?: NodeJS.Timeout;
}

/** What a provider counts against one limit: the connections of one user to one server. */
class Group extends Slots {
	/** The most recently used comes last. */
	readonly idle: Link[] = [];

	constructor(
		{ maxConnections, protocol }: Account,
		readonly times: typeof USUAL_TIMES,
	) {
		super(maxConnections ?? USUAL_LIMITS[protocol], times.stallMs);
	}

	async takeKept(account: Account, context: ConnectionContext): Promise<Link | undefined> {
		if (this.idle.length === 0 || !isShareable(context)) return undefined;
		await assertPermitted(account.host, context);
		// Asking for the token renews one that is about to expire, and then no kept connection matches.
		const token = account.login.type === 'oAuth2' ? await account.login.getAccessToken() : '';
		const identity = identityOf(account, context, token);
		const link = this.idle.findLast((idle) => idle.identity === identity && idle.connection.usable);
		link?.socket?.ref();
		return link && this.takeOut(link);
	}

	keep(link: Link): void {
		// Neither the socket nor a timer may keep n8n from exiting.
		link.socket?.unref();
		const isYoung = Date.now() - link.openedAt < this.times.maxAgeMs;
		const isSound = link.connection.usable && !link.dropping.signal.aborted;
		if (!link.identity || !isYoung || !isSound) return void link.connection.close();
		this.idle.push(link);
		const expire = (): void => void this.takeOut(link).connection.close();
		link.expiry = setTimeout(expire, this.times.idleMs).unref();
	}

	/** Drops kept connections, as far as a new one would pass the limit. */
	makeRoom(): void {
		const excess = Math.max(this.taken + this.idle.length - this.limit, 0);
		for (const old of this.idle.slice(0, excess)) this.takeOut(old).connection.abort();
	}

	private takeOut(link: Link): Link {
		clearTimeout(link.expiry);
		this.idle.splice(this.idle.indexOf(link), 1);
		return link;
	}
}

/** The sole use of one connection, until `release`. */
export class Lease<C extends Reusable> {
	private isReleased = false;
	private readonly cancel = (): void => this.link.dropping.abort();

	constructor(
		private readonly group: Group,
		private link: Link<C>,
		private readonly signal?: AbortSignal,
		/** Set while the connection is a kept one that has not been tested. */
		private reconnect?: () => Promise<Link<C>>,
	) {
		signal?.addEventListener('abort', this.cancel);
		if (signal?.aborted) this.cancel();
	}

	/** `begin` may put another in its place. */
	get connection(): C {
		return this.link.connection;
	}

	/** Whether another execution is waiting for one of the account's connections. */
	get isAwaited(): boolean {
		return this.group.isAwaited;
	}

	/**
	 * Runs the first commands, which must be safe to repeat. If a kept connection turns out to be
	 * stale (a fault of the category `connection`, or silence), they run again on a new one.
	 */
	async begin<T>(work: (connection: C, isKept: boolean) => Promise<T>): Promise<T> {
		const { connection, reconnect } = this;
		if (!reconnect) return await work(connection, false);
		this.reconnect = undefined;
		const silence = setTimeout(this.cancel, this.group.times.staleMs);
		try {
			return await work(connection, true).finally(() => clearTimeout(silence));
		} catch (error) {
			if (connection.usable && toMailError(error).category !== 'connection') throw error;
		}
		connection.abort();
		this.link = await reconnect();
		return await work(this.connection, false);
	}

	/**
	 * Hands the connection on, with no command under way. Close or abort it first if it must not be
	 * used again. Further calls do nothing.
	 */
	release(): void {
		if (this.isReleased) return;
		this.isReleased = true;
		this.signal?.removeEventListener('abort', this.cancel);
		this.group.keep(this.link);
		this.group.free();
	}
}

/**
 * Keeps SMTP and IMAP connections for a short while after use, for all executions in the process.
 * Not for POP3, whose session is a lock and a commit.
 */
export class ConnectionPool {
	private readonly groups = new Map<string, Group>();

	constructor(private readonly times: Partial<typeof USUAL_TIMES> = {}) {}

	/** Whether `lease` would go ahead without waiting for another execution. */
	hasRoom(account: Account): boolean {
		return this.groupOf(account).hasRoom;
	}

	/** Gives a kept connection or opens one. At the account's limit it waits for a release. */
	async lease<A extends Account, C extends Reusable>(
		account: A,
		context: ConnectionContext,
		open: Opener<A, C>,
	): Promise<Lease<C>> {
		for (let isFirstTry = true; ; isFirstTry = false) {
			const group = this.groupOf(account);
			const connect = async (): Promise<Link<C>> => {
				group.makeRoom();
				return await openLink(account, context, open);
			};
			await group.take(context.signal);
			try {
				// The identity includes the protocol, so a kept connection is of the opener's type.
				const kept = (await group.takeKept(account, context)) as Link<C> | undefined;
				return new Lease(group, kept ?? (await connect()), context.signal, kept && connect);
			} catch (error) {
				// A server that turns away one connection among others may just want no more of them,
				// whether it says so at the sign-in or in its greeting, or only hangs up.
				const others = group.taken - 1 + group.idle.length;
				const isCrowded = others > 0 && isBriefFault(toMailError(error));
				if (isCrowded) group.adjust(Math.min(others, group.limit));
				group.free();
				if (!isCrowded || !isFirstTry) throw error;
			}
		}
	}

	private groupOf(account: Account): Group {
		const { groups } = this;
		for (const [name, { taken, idle }] of groups)
			if (taken + idle.length === 0) groups.delete(name);
		const name = JSON.stringify([account.protocol, account.host, account.port, userOf(account)]);
		if (!groups.has(name)) groups.set(name, new Group(account, { ...USUAL_TIMES, ...this.times }));
		return groups.get(name)!;
	}
}

export const connectionPool = new ConnectionPool();

/** Whoever watches a connection wants to see all of its dialogue, and nobody else's. */
function isShareable({ trace, onStep }: ConnectionContext): boolean {
	return !trace && !onStep;
}

/** Covers every field of the account, so that one which is added later cannot be overlooked. */
function identityOf(account: Account, { timeoutMs }: ConnectionContext, token: string): string {
	return digest([account, token, timeoutMs], 64);
}

async function openLink<A extends Account, C extends Reusable>(
	account: A,
	context: ConnectionContext,
	open: Opener<A, C>,
): Promise<Link<C>> {
	if (context.signal?.aborted) throw cancelled();
	// A refused token is renewed while signing in, and the identity needs the one that was taken.
	let token = '';
	const login = { ...account.login };
	if (login.type === 'oAuth2') {
		const { getAccessToken } = login;
		login.getAccessToken = async (refused) => (token = await getAccessToken(refused));
	}
	let socket: Socket | undefined;
	const dropping = new AbortController();
	const cancel = (): void => dropping.abort();
	context.signal?.addEventListener('abort', cancel);
	try {
		const connection = await open(
			{ ...account, login },
			{ ...context, signal: dropping.signal, onSocket: (opened) => (socket = opened) },
		);
		const identity = isShareable(context) ? identityOf(account, context, token) : undefined;
		return { connection, identity, openedAt: Date.now(), socket, dropping };
	} finally {
		context.signal?.removeEventListener('abort', cancel);
	}
}

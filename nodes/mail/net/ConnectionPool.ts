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
export type Opener<A extends Account, C extends Reusable> = (
	account: A,
	context: ConnectionContext,
) => Promise<C>;

/** The sole use of one connection, until `release`. */
export interface Lease<C extends Reusable> {
	/** `begin` may put another in its place. */
	readonly connection: C;
	/** Whether another execution is waiting for one of the account's connections. */
	readonly isAwaited: boolean;
	/**
	 * Runs the first commands, which must be safe to repeat. If a kept connection turns out to be
	 * stale (a fault of the category `connection`, or silence), they run again on a new one.
	 */
	begin<T>(work: (connection: C, isKept: boolean) => Promise<T>): Promise<T>;
	/**
	 * Hands the connection on, with no command under way. Close or abort it first if it must not be
	 * used again. Further calls do nothing.
	 */
	release(): void;
}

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
interface Group {
	name: string;
	slots: Slots;
	/** The most recently used comes last. */
	idle: Link[];
}

/**
 * Keeps SMTP and IMAP connections for a short while after use, for all executions in the process.
 * Not for POP3, whose session is a lock and a commit.
 */
export class ConnectionPool {
	private readonly groups = new Map<string, Group>();
	private readonly times: typeof USUAL_TIMES;

	constructor(times: Partial<typeof USUAL_TIMES> = {}) {
		this.times = { ...USUAL_TIMES, ...times };
	}

	/** Whether `lease` would go ahead without waiting for another execution. */
	hasRoom(account: Account): boolean {
		return this.groups.get(groupName(account))?.slots.hasRoom ?? true;
	}

	/** Gives a kept connection or opens one. At the account's limit it waits for a release. */
	async lease<A extends Account, C extends Reusable>(
		account: A,
		context: ConnectionContext,
		open: Opener<A, C>,
	): Promise<Lease<C>> {
		for (let isFirstTry = true; ; isFirstTry = false) {
			const group = this.groupOf(account);
			await group.slots.take(context.signal);
			try {
				return await this.leaseInSlot(group, account, context, open);
			} catch (error) {
				// A server that turns away one connection among others may just want no more of them,
				// whether it says so at the sign-in or in its greeting, or only hangs up.
				const others = group.slots.taken - 1 + group.idle.length;
				const isCrowded = others > 0 && isBriefFault(toMailError(error));
				if (isCrowded) group.slots.lowerTo(others);
				group.slots.free();
				this.forgetIfEmpty(group);
				if (!isCrowded || !isFirstTry) throw error;
			}
		}
	}

	private async leaseInSlot<A extends Account, C extends Reusable>(
		group: Group,
		account: A,
		context: ConnectionContext,
		open: Opener<A, C>,
	): Promise<Lease<C>> {
		const { signal } = context;
		const connect = async (): Promise<Link<C>> => {
			const excess = group.slots.taken + group.idle.length - group.slots.limit;
			for (const old of group.idle.slice(0, Math.max(excess, 0))) this.takeOut(group, old).abort();
			return await openLink(account, context, open);
		};
		// The identity includes the protocol, so a kept connection is of the opener's type.
		const kept = (await this.takeKept(group, account, context)) as Link<C> | undefined;
		let link = kept ?? (await connect());
		let mayBeStale = kept !== undefined;
		let isReleased = false;
		const cancel = (): void => link.dropping.abort();
		signal?.addEventListener('abort', cancel);
		if (signal?.aborted) cancel();

		return {
			get connection(): C {
				return link.connection;
			},
			get isAwaited(): boolean {
				return group.slots.isAwaited;
			},
			begin: async (work) => {
				if (!mayBeStale) return await work(link.connection, false);
				mayBeStale = false;
				const silence = setTimeout(cancel, this.times.staleMs);
				try {
					return await work(link.connection, true).finally(() => clearTimeout(silence));
				} catch (error) {
					const isStale = !link.connection.usable || toMailError(error).category === 'connection';
					if (!isStale) throw error;
				}
				link.connection.abort();
				link = await connect();
				return await work(link.connection, false);
			},
			release: () => {
				if (isReleased) return;
				isReleased = true;
				signal?.removeEventListener('abort', cancel);
				this.keep(group, link);
				group.slots.free();
				this.forgetIfEmpty(group);
			},
		};
	}

	private async takeKept(
		group: Group,
		account: Account,
		context: ConnectionContext,
	): Promise<Link | undefined> {
		if (group.idle.length === 0 || !isShareable(context)) return undefined;
		await assertPermitted(account.host, context);
		// Asking for the token renews one that is about to expire, and then no kept connection matches.
		const token = account.login.type === 'oAuth2' ? await account.login.getAccessToken() : '';
		const identity = identityOf(account, context, token);
		const link = group.idle.findLast(
			(idle) => idle.identity === identity && idle.connection.usable,
		);
		if (!link) return undefined;
		group.idle.splice(group.idle.indexOf(link), 1);
		clearTimeout(link.expiry);
		link.socket?.ref();
		return link;
	}

	private keep(group: Group, link: Link): void {
		// Neither the socket nor a timer may keep n8n from exiting.
		link.socket?.unref();
		const isYoung = Date.now() - link.openedAt < this.times.maxAgeMs;
		const isSound = link.connection.usable && !link.dropping.signal.aborted;
		if (!link.identity || !isYoung || !isSound) return void link.connection.close();
		group.idle.push(link);
		const expire = (): void => void this.takeOut(group, link).close();
		link.expiry = setTimeout(expire, this.times.idleMs).unref();
	}

	private takeOut(group: Group, link: Link): Reusable {
		clearTimeout(link.expiry);
		group.idle.splice(group.idle.indexOf(link), 1);
		this.forgetIfEmpty(group);
		return link.connection;
	}

	private groupOf(account: Account): Group {
		const name = groupName(account);
		const limit = account.maxConnections ?? USUAL_LIMITS[account.protocol];
		const group = this.groups.get(name) ?? {
			name,
			slots: new Slots(limit, this.times.stallMs),
			idle: [],
		};
		this.groups.set(name, group);
		return group;
	}

	private forgetIfEmpty({ name, slots, idle }: Group): void {
		if (slots.taken === 0 && idle.length === 0) this.groups.delete(name);
	}
}

export const connectionPool = new ConnectionPool();

function groupName(account: Account): string {
	return JSON.stringify([account.protocol, account.host, account.port, userOf(account)]);
}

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
	const { login } = account;
	const watchedLogin =
		login.type === 'oAuth2'
			? {
					...login,
					getAccessToken: async (refused?: string) => (token = await login.getAccessToken(refused)),
				}
			: login;
	let socket: Socket | undefined;
	const dropping = new AbortController();
	const cancel = (): void => dropping.abort();
	context.signal?.addEventListener('abort', cancel);
	try {
		const connection = await open(
			{ ...account, login: watchedLogin },
			{ ...context, signal: dropping.signal, onSocket: (opened) => (socket = opened) },
		);
		const identity = isShareable(context) ? identityOf(account, context, token) : undefined;
		return { connection, identity, openedAt: Date.now(), socket, dropping };
	} finally {
		context.signal?.removeEventListener('abort', cancel);
	}
}

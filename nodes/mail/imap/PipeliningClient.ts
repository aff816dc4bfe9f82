import { setImmediate } from 'node:timers/promises';

import { ImapClient } from './ImapClient';

/** Their replies are told apart by tag or by folder, except SEARCH's, which can only be merged. */
const PIPELINED = /^(APPEND|CREATE|DELETE|RENAME|(UN)?SUBSCRIBE|STATUS|GETQUOTAROOT|UID SEARCH)$/;
const ASKED_BY: Record<string, string> = { STATUS: 'STATUS', QUOTAROOT: 'GETQUOTAROOT' };
/** A larger email waits for the server's go-ahead, so that a refusal spares its upload. */
const MAX_UNASKED_BYTES = 1024 * 1024;

/** imapflow only logs why a command failed, and the next command's reason must not replace it. */
const letCallerRead = setImmediate;

type Attributes = Array<{ value?: unknown } | null>;

interface Request {
	tag: string;
	command: string;
	attributes?: Attributes;
	options: { onSend?(): void };
	sent?: boolean;
}

/** imapflow's queue of commands, which is not in its typed API. */
interface CommandQueue {
	/** The command that takes the next reply. */
	currentRequest: Request | false;
	requestQueue: Request[];
	/** The literal that awaits the server's go-ahead. */
	commandParts: Buffer[];
	trySend(): Promise<void>;
	send(request: Request): Promise<void>;
	write(part: Buffer | string): void;
	takeCurrentRequest(): unknown;
	handleResponse(line: { payload: Buffer }): Promise<boolean>;
	getUntaggedHandler(name: string, attributes?: Attributes): unknown;
	/** Holds back every reply meanwhile, and tells whether the link closed. */
	throttleWait(ms: number): Promise<boolean>;
}

const QueueingClient = ImapClient as unknown as new () => ImapClient & CommandQueue;

/**
 * Pipelines the commands that `work` gives (RFC 9051, 5.5). That takes overriding private methods
 * of imapflow, so the client is a PipeliningClient only meanwhile, and else runs imapflow as it is.
 * Without it, Append in the benchmark's `wide-email-actions` takes 4.8 times as long.
 */
export async function withPipelining<T>(client: ImapClient, work: () => Promise<T>): Promise<T> {
	Object.setPrototypeOf(client, PipeliningClient.prototype);
	try {
		return await work();
	} finally {
		Object.setPrototypeOf(client, ImapClient.prototype);
	}
}

/**
 * imapflow sends a command only when the one before it is answered. This sends queued commands
 * ahead. They stay in the queue, so that imapflow rejects them if the link breaks.
 */
class PipeliningClient extends QueueingClient {
	declare lastSentTag?: string;

	override async trySend(): Promise<void> {
		await super.trySend();
		sendAhead(this);
	}

	override async send(request: Request): Promise<void> {
		if (this.currentRequest && this.currentRequest.sent) return;
		this.lastSentTag = request.tag;
		await super.send(request).catch(async (error: unknown) => {
			await letCallerRead();
			throw error;
		});
	}

	/** imapflow uses LITERAL+ only up to 4,096 bytes, which few emails stay below. */
	override write(part: Buffer | string): void {
		const [literal] = this.commandParts;
		const goesUnasked = this.capabilities.has('LITERAL+') && this.commandParts.length === 1;
		if (!goesUnasked || literal.length > MAX_UNASKED_BYTES) return super.write(part);
		super.write(Buffer.concat([Buffer.from(part).subarray(0, -3), Buffer.from('+}\r\n')]));
		super.write(this.commandParts.shift()!);
	}

	/** A waiting literal belongs to the command sent last, and must outlast the replies to others. */
	override takeCurrentRequest(): unknown {
		const { currentRequest, commandParts } = this;
		const taken = super.takeCurrentRequest();
		if (currentRequest && currentRequest.tag !== this.lastSentTag) this.commandParts = commandParts;
		return taken;
	}

	override async handleResponse(line: { payload: Buffer }): Promise<boolean> {
		// Servers may finish commands in any order.
		const [tag] = line.payload.toString('latin1', 0, 16).split(' ');
		makeCurrent(this, (request) => request.tag === tag);
		const goesOn = await super.handleResponse(line);
		sendAhead(this);
		if (tag !== '*') await letCallerRead();
		return goesOn;
	}

	override getUntaggedHandler(name: string, attributes?: Attributes): unknown {
		const folderOf = (list?: Attributes): string => String(list?.[0]?.value);
		const asks = (request: Request): boolean =>
			request.command === ASKED_BY[name.toUpperCase()] &&
			folderOf(request.attributes) === folderOf(attributes);
		makeCurrent(this, asks);
		return super.getUntaggedHandler(name, attributes);
	}

	/** Exchange's pause is for the next commands, so only the last of those already sent waits. */
	override async throttleWait(ms: number): Promise<boolean> {
		return !this.requestQueue.some(({ sent }) => sent) && (await super.throttleWait(ms));
	}
}

/** Lets the sent command that `isMeant` picks take the next reply. */
function makeCurrent(client: PipeliningClient, isMeant: (request: Request) => boolean): void {
	const { currentRequest, requestQueue } = client;
	if (!currentRequest || isMeant(currentRequest)) return;
	const at = requestQueue.findIndex((request) => request.sent && isMeant(request));
	if (at < 0) return;
	[client.currentRequest] = requestQueue.splice(at, 1);
	requestQueue.unshift(currentRequest);
}

function sendAhead(client: PipeliningClient): void {
	// The last reply is still being handled when pipelining ends.
	if (!(client instanceof PipeliningClient) || !client.currentRequest) return;
	for (const request of [client.currentRequest, ...client.requestQueue]) {
		if (!PIPELINED.test(request.command)) return;
		if (request.sent) continue;
		if (request === client.currentRequest || client.commandParts.length > 0) return;
		const onSend = (): void => {
			request.sent = true;
			client.lastSentTag = request.tag;
		};
		// One that cannot be sent fails again in its own turn, where imapflow reports it.
		const { send } = QueueingClient.prototype as CommandQueue;
		send.call(client, { ...request, options: { onSend } }).catch(() => {});
		if (!request.sent) return;
	}
}

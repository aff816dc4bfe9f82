import { setImmediate } from 'node:timers/promises';
import { ImapFlow } from 'imapflow';
import type { ImapFlowOptions } from 'imapflow';

/** Their replies are told apart by tag or by folder, but for SEARCH: see `ImapSession.together`. */
const PIPELINED = /^(APPEND|CREATE|DELETE|RENAME|(UN)?SUBSCRIBE|STATUS|GETQUOTAROOT|UID SEARCH)$/;
const ASKED_BY: Record<string, string> = { STATUS: 'STATUS', QUOTAROOT: 'GETQUOTAROOT' };
/** A larger mail waits for the server's go-ahead, so that a refusal spares its upload. */
const MAX_UNASKED_BYTES = 1024 * 1024;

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
	/** Takes the next reply. */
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

type Queueing = new (options: ImapFlowOptions) => ImapFlow & CommandQueue;

/**
 * imapflow sends a command only when the one before it is answered. This sends queued commands
 * ahead (RFC 9051, 5.5). They stay in the queue, so that imapflow rejects them if the link breaks.
 */
export class PipeliningClient extends (ImapFlow as unknown as Queueing) {
	pipelines = false;
	private lastTag?: string;

	override async trySend(): Promise<void> {
		await super.trySend();
		this.sendAhead();
	}

	override async send(request: Request): Promise<void> {
		if (this.currentRequest && this.currentRequest.sent) return;
		this.lastTag = request.tag;
		await super.send(request).catch(async (error: unknown) => {
			await this.letCallerRead();
			throw error;
		});
	}

	/** imapflow uses LITERAL+ only up to 4,096 bytes, which few mails stay below. */
	override write(part: Buffer | string): void {
		const [literal] = this.commandParts;
		const goesUnasked = this.pipelines && this.capabilities.has('LITERAL+');
		if (!goesUnasked || this.commandParts.length !== 1 || literal.length > MAX_UNASKED_BYTES) {
			return super.write(part);
		}
		super.write(Buffer.concat([Buffer.from(part).subarray(0, -3), Buffer.from('+}\r\n')]));
		super.write(this.commandParts.shift()!);
	}

	/** A waiting literal belongs to the command sent last, and must outlast the replies to others. */
	override takeCurrentRequest(): unknown {
		const { currentRequest, commandParts } = this;
		const taken = super.takeCurrentRequest();
		if (currentRequest && currentRequest.tag !== this.lastTag) this.commandParts = commandParts;
		return taken;
	}

	override async handleResponse(line: { payload: Buffer }): Promise<boolean> {
		if (!this.pipelines) return await super.handleResponse(line);
		// Servers may finish commands in any order.
		const [tag] = line.payload.toString('latin1', 0, 16).split(' ');
		this.turnTo((request) => request.tag === tag);
		const goesOn = await super.handleResponse(line);
		this.sendAhead();
		if (tag !== '*') await this.letCallerRead();
		return goesOn;
	}

	override getUntaggedHandler(name: string, attributes?: Attributes): unknown {
		const folderOf = (list?: Attributes): string => String(list?.[0]?.value);
		const asks = (request: Request): boolean =>
			request.command === ASKED_BY[name.toUpperCase()] &&
			folderOf(request.attributes) === folderOf(attributes);
		if (this.pipelines) this.turnTo(asks);
		return super.getUntaggedHandler(name, attributes);
	}

	/** Exchange's pause is for the next commands, so only the last of those already sent waits. */
	override async throttleWait(ms: number): Promise<boolean> {
		return !this.requestQueue.some(({ sent }) => sent) && (await super.throttleWait(ms));
	}

	/** A failure's reason is only logged, and the next command's must not replace it too soon. */
	private async letCallerRead(): Promise<void> {
		await setImmediate();
	}

	private turnTo(isMeant: (request: Request) => boolean): void {
		const { currentRequest, requestQueue } = this;
		if (!currentRequest || isMeant(currentRequest)) return;
		const at = requestQueue.findIndex((request) => request.sent && isMeant(request));
		if (at < 0) return;
		[this.currentRequest] = requestQueue.splice(at, 1);
		requestQueue.unshift(currentRequest);
	}

	private sendAhead(): void {
		if (!this.pipelines || !this.currentRequest) return;
		for (const request of [this.currentRequest, ...this.requestQueue]) {
			if (!PIPELINED.test(request.command)) return;
			if (request.sent) continue;
			if (request === this.currentRequest || this.commandParts.length > 0) return;
			const onSend = (): void => {
				request.sent = true;
				this.lastTag = request.tag;
			};
			// One that cannot be sent fails again in its own turn, where imapflow reports it.
			super.send({ ...request, options: { onSend } }).catch(() => {});
			if (!request.sent) return;
		}
	}
}

import { MailError, withoutSecrets } from '../errors';
import { ReceivedChunks } from '../freeMemory';

export interface Command {
	line: string;
	/** Set where a positive reply has a body: the most bytes that it may hold. */
	maxBodyBytes?: number;
	/** How large the body is likely to be. */
	expectedBytes?: number;
	/** Kept out of the trace, and out of the reply should the server repeat them. */
	secrets?: string[];
	/** A SASL prompt may answer it. */
	prompts?: boolean;
	/** After a positive reply, nothing more is read as plain text. */
	startsTls?: boolean;
	/** May give a better error for a line that is not POP3. */
	explain?(line: string): MailError | undefined;
}

export interface Reply {
	status: 'ok' | 'refused' | 'prompt';
	/** The whole status line. */
	line: string;
	/** Without dot-stuffing and end marker. Empty where the reply has none. */
	body: Buffer;
}

const CR = 0x0d;
const LF = 0x0a;
const DOT = 0x2e;
const LINE_WITH_DOT = Buffer.from('\r\n.');

/**
 * Collects the body of a multi-line reply (RFC 1939, 3). Only CRLF ends a line: a bare line feed
 * before a dot is the sender's data, and taking it for the end would cut the mail short.
 */
class BodyReader {
	size = 0;
	complete = false;
	private readonly parts: Buffer[] = [];
	private atLineStart = true;

	/**
	 * Returns how many bytes it took. Of an incomplete body it leaves at most two, whose meaning
	 * depends on what follows. Overwrites `data`, so that a mail of many dots costs no more memory.
	 */
	read(data: Buffer): number {
		const nextDot = (start: number): number => {
			// Base64 has no dots, and one byte is found several times as fast as three.
			const anyDot = data.indexOf(DOT, start);
			const at = anyDot === -1 ? -1 : data.indexOf(LINE_WITH_DOT, Math.max(start, anyDot - 2));
			return at === -1 ? -1 : at + 2;
		};
		const endsLine = data.at(-2) === CR && data.at(-1) === LF;
		let end = data.at(-1) === CR ? data.length - 1 : data.length;
		let from = 0;
		let kept = 0;

		let dot = this.atLineStart && data[0] === DOT ? 0 : nextDot(0);
		for (; dot !== -1; dot = nextDot(dot + 1)) {
			if (data[dot + 1] === DOT) {
				data.copyWithin(kept, from, dot);
				kept += dot - from;
				from = dot + 1;
				continue;
			}
			this.complete = data[dot + 1] === CR && data[dot + 2] === LF;
			if (this.complete || dot + 1 === end) {
				end = dot;
				break;
			}
		}

		if (kept !== from) data.copyWithin(kept, from, end);
		kept += end - from;
		if (kept > 0) this.parts.push(data.subarray(0, kept));
		this.size += kept;
		this.atLineStart = endsLine || dot !== -1;
		return this.complete ? end + 3 : end;
	}

	bytes(): Buffer {
		return Buffer.concat(this.parts, this.size);
	}
}

/** RFC 2449 allows 512, but refusals with help links and SASL prompts are longer. */
const MAX_STATUS_LINE_BYTES = 16 * 1024;

const NOTHING: Buffer = Buffer.alloc(0);

export function protocolError(what: string): MailError {
	return new MailError('PROTOCOL_ERROR', `The POP3 server ${what}`, {
		advice: "Check that 'Host' and 'Port' are those of a POP3 server (usually port 995 or 110).",
	});
}

/** Cuts the server's bytes into replies, wherever the network has split them. */
export class ReplyParser {
	private unread = NOTHING;
	private open?: { line: string; body: BodyReader };
	private readonly received = new ReceivedChunks();
	private unspentBytes = 0;

	/** Takes the chunk over, and may overwrite or free it. */
	push(chunk: Buffer): void {
		this.received.add(chunk);
		this.unspentBytes += chunk.length;
		this.unread = this.unread.length > 0 ? Buffer.concat([this.unread, chunk]) : chunk;
	}

	/** The reply to `command`, or nothing while more bytes are needed. */
	next(command: Command): Reply | undefined {
		if (!this.open) {
			const received = this.statusLine();
			if (received === undefined) return undefined;
			const line = withoutSecrets(received, command.secrets);
			const status = statusOf(received, command);
			if (status !== 'ok' || !command.maxBodyBytes) return { status, line, body: NOTHING };
			this.open = { line, body: new BodyReader() };
		}
		if (this.unread.length === 0) return undefined;

		const { line, body } = this.open;
		this.unread = this.unread.subarray(body.read(this.unread));
		if (body.size > (command.maxBodyBytes ?? 0)) {
			throw protocolError(`answered ${command.line} with over ${command.maxBodyBytes} bytes`);
		}
		if (!body.complete) return undefined;
		this.open = undefined;
		const bytes = body.bytes();
		this.received.spend(this.unspentBytes - this.unread.length);
		this.unspentBytes = this.unread.length;
		return { status: 'ok', line, body: bytes };
	}

	private statusLine(): string | undefined {
		const { unread } = this;
		// Some servers put an empty line after the end marker.
		let start = 0;
		while (unread[start] === CR || unread[start] === LF) start++;
		const end = unread.indexOf(LF, start);
		if ((end === -1 ? unread.length : end) > MAX_STATUS_LINE_BYTES) {
			throw protocolError(`sent a line of over ${MAX_STATUS_LINE_BYTES} bytes`);
		}
		if (end === -1) return undefined;
		this.unread = unread.subarray(end + 1);
		return unread.toString('utf8', start, end).trimEnd();
	}
}

function statusOf(line: string, command: Command): Reply['status'] {
	if (/^\+OK/i.test(line)) return 'ok';
	if (/^-ERR/i.test(line)) return 'refused';
	if (command.prompts && /^\+( |$)/.test(line)) return 'prompt';
	// The line itself stays out of the error: it may be a piece of somebody's mail.
	throw command.explain?.(line) ?? protocolError('sent a line that is not POP3');
}

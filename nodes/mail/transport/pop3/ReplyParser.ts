import { MailError } from '../../errors/MailError';
import { withoutSecrets } from '../withoutSecrets';
import { BodyReader } from './BodyReader';
import type { Command, Reply } from './command';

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

	/** Takes the chunk over, and may overwrite it. */
	push(chunk: Buffer): void {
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
		return { status: 'ok', line, body: body.bytes() };
	}

	private statusLine(): string | undefined {
		const { unread } = this;
		// Some servers put an empty line after the end marker.
		let start = 0;
		while (unread[start] === 0x0d || unread[start] === 0x0a) start++;
		const end = unread.indexOf(0x0a, start);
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
	if (/^\* (OK|PREAUTH|BYE)/.test(line)) throw protocolError('answers as an IMAP server');
	if (/^220[ -]/.test(line)) throw protocolError('answers as an SMTP server');
	// The line itself stays out of the error: it may be a piece of somebody's mail.
	throw protocolError('sent a line that is not POP3');
}

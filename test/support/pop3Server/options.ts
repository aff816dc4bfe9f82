import type { Security } from '../../../nodes/mail/net/account';
import type { Certificates } from '../certificates';

export interface Pop3Command {
	/** Counts from 1. */
	connection: number;
	/** In upper case. `GREETING` stands for the start, and `SASL` for an answer to a prompt. */
	verb: string;
	line: string;
	/** Set once signed in. */
	user?: string;
	/** Whether it came over TLS. */
	secure: boolean;
}

export interface Pop3Fault {
	/** Holds the command back until this settles. */
	wait?: Promise<unknown>;
	/** Answers with this line, and does not run the command. */
	reply?: string;
	/** Runs the command, and sends what this makes of its reply. */
	rewrite?: (reply: Buffer) => Buffer;
	/** Runs the command, and sends only this much of its reply. */
	afterBytes?: number;
	/** Then breaks the link. On its own, it does so without running the command. */
	cut?: 'close' | 'reset' | 'stall';
}

/** All but `port`, `security` and `certificates` can be changed in `server.options` at any time. */
export interface Pop3ServerOptions {
	port?: number;
	/** `tls` by default. */
	security?: Security;
	certificates?: Certificates;
	/** Names and passwords. The first is the default user of the server's methods. */
	users?: Record<string, string>;
	/** Takes the place of `users` for USER/PASS and PLAIN. A string is the refusal's text. */
	checkPassword?: (user: string, password: string) => boolean | string;
	/** Turns XOAUTH2 on. */
	checkToken?: (user: string, token: string) => boolean | Promise<boolean>;
	/** What is advertised and what works. `null` refuses CAPA, and everything works. */
	capabilities?: string[] | null;
	/** Puts a timestamp in the greeting. */
	apop?: boolean;
	/** One session at a time for each user. On by default. */
	locking?: boolean;
	/** How long the lock outlives a link that ended without QUIT. */
	lockLingerMs?: number;
	/** Enforced and advertised. */
	loginDelayMs?: number;
	idleTimeoutMs?: number;
	refuseDelete?: (uid: string) => boolean;
	/** QUIT hides what was retrieved, whether or not the capabilities say so. */
	hidesRetrieved?: boolean;
	/** EXPIRE 0, hiding at QUIT, 250 mails at a time, `recent:`, and PIPELINING only after login. */
	gmail?: boolean;
	/** Asked before each command. */
	fault?: (command: Pop3Command) => Pop3Fault | undefined | false;
}

const USUAL = ['TOP', 'UIDL', 'USER', 'SASL PLAIN', 'RESP-CODES', 'PIPELINING'];
const GMAIL = ['USER', 'RESP-CODES', 'EXPIRE 0', 'LOGIN-DELAY 300', 'TOP', 'UIDL', 'SASL PLAIN'];

export function capabilitiesOf(options: Pop3ServerOptions, signedIn: boolean, secure: boolean) {
	const list = [...(options.capabilities ?? (options.gmail ? GMAIL : USUAL))];
	if (options.gmail && signedIn) list.push('PIPELINING');
	if (options.security === 'starttls' && !secure && !signedIn) list.push('STLS');
	if (options.loginDelayMs && !options.gmail) {
		list.push(`LOGIN-DELAY ${Math.ceil(options.loginDelayMs / 1000)}`);
	}
	return list.map((line) =>
		options.checkToken && line.startsWith('SASL') ? `${line} XOAUTH2` : line,
	);
}

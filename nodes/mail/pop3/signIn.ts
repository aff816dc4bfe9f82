import { hash } from 'node:crypto';

import { MailError } from '../errors';
import type { ConnectionContext, Login, MailboxAccount } from '../net/account';
import { bandwidthBlock, noStartTls } from '../net/connectionError';
import { connectSocket, secureSocket } from '../net/connectSocket';
import { loginRefused, withLogin, xoauth2Response } from '../net/login';
import { Pop3Connection } from './Pop3Connection';
import { passingRefusal } from './refusal';
import { protocolError, type Reply } from './ReplyParser';

const MAX_CAPABILITIES_BYTES = 64 * 1024;

/** Each name with its arguments, in upper case. Empty for a server that does not know CAPA. */
export type Capabilities = Map<string, string[]>;

interface SignedIn {
	connection: Pop3Connection;
	/** As they were before the sign-in. */
	capabilities: Capabilities;
	greeting: string;
}

export async function askCapabilities(connection: Pop3Connection): Promise<Capabilities> {
	const { body } = await connection.send({ line: 'CAPA', maxBodyBytes: MAX_CAPABILITIES_BYTES });
	const lines = body.toString('latin1').toUpperCase().split('\n');
	const words = lines.map((line) => line.trim().split(/\s+/)).filter(([name]) => name);
	return new Map(words.map(([name, ...values]) => [name, values]));
}

export async function signIn(
	account: MailboxAccount,
	context: ConnectionContext,
): Promise<SignedIn> {
	return await withLogin(account, async (secret) => {
		checkOneLine('User', account.login.user);
		checkOneLine('Password', secret);
		const socket = await connectSocket(account, context);
		let connection = new Pop3Connection(socket, account, context);
		try {
			const greeting = await readGreeting(connection);
			if (account.security === 'starttls') {
				// No CAPA first: what comes in plain text cannot be trusted anyway.
				const { status, line } = await connection.send({ line: 'STLS', startsTls: true });
				if (status !== 'ok') throw noStartTls(account, line);
				const secure = await secureSocket(socket, account, context);
				connection = new Pop3Connection(secure, account, context);
			}
			const capabilities = await askCapabilities(connection);
			// Else Courier sends a stand-in for each email with UTF-8 in its headers (RFC 6856).
			if (capabilities.has('UTF8')) await connection.send({ line: 'UTF8' });
			const reply = await authenticate(
				{ connection, greeting, capabilities },
				account.login,
				secret,
			);
			if (reply.status !== 'ok')
				throw passingRefusal(reply.line) ?? loginRefused(account, reply.line);
			context.onStep?.('signIn', account.login.user);
			return { connection, capabilities, greeting };
		} catch (error) {
			connection.destroy();
			throw error;
		}
	});
}

function checkOneLine(label: string, value: string): void {
	if (!/[\r\n\0]/.test(value)) return;
	throw new MailError('INVALID_SETTING', `'${label}' holds a line break or a null character`, {
		advice: `Type '${label}' into the credential again, on one line.`,
	});
}

async function readGreeting(connection: Pop3Connection): Promise<string> {
	const { status, line } = await connection.greeting();
	if (status === 'ok') return line;
	throw (
		bandwidthBlock(line) ??
		new MailError('SERVER_UNAVAILABLE', `The POP3 server turned the connection down: ${line}`, {
			advice: "Try again later. If it lasts, ask the server's administrator.",
			response: line,
		})
	);
}

/** Printable ASCII only: with free bytes in it, a server can work the password out of the digests. */
const APOP_TIMESTAMP = /<[!-;=?A-~]+@[!-;=?A-~]+>/;

/** Proves `secret` by the one way that fits the server, and returns the server's last reply. */
async function authenticate(
	{ connection, greeting, capabilities }: SignedIn,
	{ type, user }: Login,
	secret: string,
): Promise<Reply> {
	if (type === 'oAuth2') {
		return await sasl(connection, 'XOAUTH2', [xoauth2Response(user, secret), secret]);
	}
	if (capabilities.get('SASL')?.includes('PLAIN')) {
		const response = Buffer.from(`\0${user}\0${secret}`).toString('base64');
		return await sasl(connection, 'PLAIN', [response, secret]);
	}

	// Many servers greet with a timestamp yet cannot check a digest, so APOP comes last.
	const timestamp = APOP_TIMESTAMP.exec(greeting)?.[0];
	if (!timestamp || capabilities.size === 0 || capabilities.has('USER')) {
		const named = await connection.send({ line: `USER ${user}` });
		const reply =
			named.status === 'ok'
				? await connection.send({ line: `PASS ${secret}`, secrets: [secret] })
				: named;
		const wantsApop = named.status !== 'ok' || /APOP/i.test(reply.line);
		if (reply.status === 'ok' || !timestamp || !wantsApop) return reply;
	}
	const digest = hash('md5', timestamp + secret);
	return await connection.send({ line: `APOP ${user} ${digest}`, secrets: [digest] });
}

/** Answers with the first of `secrets`, in a line of its own: Microsoft takes a token no other way. */
async function sasl(
	connection: Pop3Connection,
	mechanism: string,
	secrets: string[],
): Promise<Reply> {
	const reply = await connection.send({ line: `AUTH ${mechanism}`, prompts: true });
	if (reply.status === 'ok') throw protocolError('accepted a sign-in before it had the secret');
	if (reply.status !== 'prompt') return reply;
	const verdict = await connection.send({ line: secrets[0], secrets, prompts: true });
	if (verdict.status !== 'prompt') return verdict;
	// Gmail explains a bad token in a second prompt, and refuses it after an empty line.
	return { ...(await connection.send({ line: '', secrets })), status: 'refused' };
}

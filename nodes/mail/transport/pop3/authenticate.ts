import { hash } from 'node:crypto';

import type { Login } from '../account';
import { xoauth2Response } from '../xoauth2';
import type { Capabilities } from './capabilities';
import type { Reply } from './command';
import type { Pop3Connection } from './Pop3Connection';
import { protocolError } from './ReplyParser';

/** RFC 2449, 4, less the line break. */
const MAX_COMMAND_BYTES = 253;
/** Printable ASCII only: with free bytes in it, a server can work the password out of the digests. */
const APOP_TIMESTAMP = /<[!-;=?A-~]+@[!-;=?A-~]+>/;

export interface Offer {
	greeting: string;
	capabilities: Capabilities;
}

/** Proves `secret` by the one way that fits the server, and returns the server's verdict. */
export async function authenticate(
	connection: Pop3Connection,
	{ type, user }: Login,
	secret: string,
	{ greeting, capabilities }: Offer,
): Promise<Reply> {
	if (type === 'oAuth2') {
		// Microsoft takes the token only on a line of its own.
		const secrets = [xoauth2Response(user, secret), secret];
		return await saslInTwoLines(connection, 'XOAUTH2', secrets);
	}
	if (capabilities.get('SASL')?.includes('PLAIN')) return await plain(connection, user, secret);

	// Many servers greet with a timestamp yet cannot check a digest, so APOP comes last.
	const timestamp = APOP_TIMESTAMP.exec(greeting)?.[0];
	if (!timestamp || capabilities.size === 0 || capabilities.has('USER')) {
		const named = await connection.send({ line: `USER ${user}` });
		const verdict =
			named.status === 'ok'
				? await connection.send({ line: `PASS ${secret}`, secrets: [secret] })
				: named;
		const wantsApop = named.status !== 'ok' || /APOP/i.test(verdict.line);
		if (verdict.status === 'ok' || !timestamp || !wantsApop) return verdict;
	}
	const digest = hash('md5', timestamp + secret);
	return await connection.send({ line: `APOP ${user} ${digest}`, secrets: [digest] });
}

async function plain(connection: Pop3Connection, user: string, password: string): Promise<Reply> {
	const secrets = [Buffer.from(`\0${user}\0${password}`).toString('base64'), password];
	const line = `AUTH PLAIN ${secrets[0]}`;
	if (line.length > MAX_COMMAND_BYTES) return await saslInTwoLines(connection, 'PLAIN', secrets);
	const reply = await connection.send({ line, secrets, prompts: true });
	// A server from before RFC 5034 overlooks the answer on the first line, and prompts for it.
	return reply.status === 'prompt' ? await answerPrompt(connection, secrets) : reply;
}

async function saslInTwoLines(
	connection: Pop3Connection,
	mechanism: string,
	secrets: string[],
): Promise<Reply> {
	const reply = await connection.send({ line: `AUTH ${mechanism}`, prompts: true });
	if (reply.status === 'ok') throw protocolError('accepted a sign-in before it had the secret');
	return reply.status === 'prompt' ? await answerPrompt(connection, secrets) : reply;
}

/** The first of `secrets` is the answer. */
async function answerPrompt(connection: Pop3Connection, secrets: string[]): Promise<Reply> {
	const reply = await connection.send({ line: secrets[0], secrets, prompts: true });
	if (reply.status !== 'prompt') return reply;
	// Gmail explains a bad token in a second prompt, and refuses it after an empty line.
	return { ...(await connection.send({ line: '', secrets })), status: 'refused' };
}

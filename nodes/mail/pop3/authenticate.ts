import { hash } from 'node:crypto';

import type { Login } from '../net/account';
import { xoauth2Response } from '../net/xoauth2';
import type { Capabilities } from './capabilities';
import type { Pop3Connection } from './Pop3Connection';
import { protocolError, type Reply } from './ReplyParser';

/** Printable ASCII only: with free bytes in it, a server can work the password out of the digests. */
const APOP_TIMESTAMP = /<[!-;=?A-~]+@[!-;=?A-~]+>/;

export interface Offer {
	greeting: string;
	capabilities: Capabilities;
}

/** Proves `secret` by the one way that fits the server, and returns the server's last reply. */
export async function authenticate(
	connection: Pop3Connection,
	{ type, user }: Login,
	secret: string,
	{ greeting, capabilities }: Offer,
): Promise<Reply> {
	if (type === 'oAuth2') {
		const secrets = [xoauth2Response(user, secret), secret];
		return await sasl(connection, 'XOAUTH2', secrets);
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

/** Always in two lines, which every server takes. Microsoft takes a token in no other way. */
async function sasl(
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

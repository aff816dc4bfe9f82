import { createHmac } from 'node:crypto';

import { MailError } from '../errors';
import type { Login } from '../net/account';
import { xoauth2Response } from '../net/login';
import type { SmtpReply } from './reply';
import type { SmtpSession } from './SmtpSession';

const CONTINUE = 334;
/** RFC 4954, 4: a first response that makes the command longer goes on a line of its own. */
const MAX_COMMAND_OCTETS = 510;

type Mechanism = (link: SmtpSession, user: string, secret: string) => Promise<SmtpReply>;

const base64 = (text: string): string => Buffer.from(text).toString('base64');

async function authenticate(link: SmtpSession, name: string, response: string): Promise<SmtpReply> {
	const command = `AUTH ${name}`;
	if (command.length + response.length < MAX_COMMAND_OCTETS) {
		return await link.command(`${command} `, response);
	}
	const reply = await link.command(command);
	return reply.code === CONTINUE ? await link.command('', response) : reply;
}

/** The SASL mechanisms, each of which gives the server's last reply. */
const mechanisms: Record<string, Mechanism> = {
	PLAIN: async (link, user, password) =>
		await authenticate(link, 'PLAIN', base64(`\0${user}\0${password}`)),
	async LOGIN(link, user, password) {
		let reply = await link.command('AUTH LOGIN');
		for (const answer of [user, password]) {
			if (reply.code === CONTINUE) reply = await link.command('', base64(answer));
		}
		return reply;
	},
	async 'CRAM-MD5'(link, user, password) {
		const reply = await link.command('AUTH CRAM-MD5');
		if (reply.code !== CONTINUE) return reply;
		const challenge = Buffer.from(reply.lines[0], 'base64');
		const digest = createHmac('md5', password).update(challenge).digest('hex');
		return await link.command('', base64(`${user} ${digest}`));
	},
	async XOAUTH2(link, user, token) {
		const reply = await authenticate(link, 'XOAUTH2', xoauth2Response(user, token));
		// Gmail explains a bad token in a continuation, and refuses it after an empty line.
		return reply.code === CONTINUE ? await link.command('') : reply;
	},
};

/** The first of ours that the server offers. */
export function mechanismFor({ extensions, endpoint }: SmtpSession, { type }: Login): Mechanism {
	const wanted = type === 'oAuth2' ? ['XOAUTH2'] : ['PLAIN', 'LOGIN', 'CRAM-MD5'];
	const name = wanted.find((candidate) => extensions.get('AUTH')?.includes(candidate));
	if (name) return mechanisms[name];
	const message = `The SMTP server ${endpoint.host} offers no sign-in with ${wanted.join(' or ')}`;
	throw new MailError('SIGN_IN_UNAVAILABLE', message, {
		advice:
			endpoint.security === 'none' && extensions.has('STARTTLS')
				? "Set 'Security' to STARTTLS: most servers offer sign-in only over TLS."
				: "Check 'Port' (465 or 587) and the kind of credential. If the server needs none, set 'Sign-In' to None.",
	});
}

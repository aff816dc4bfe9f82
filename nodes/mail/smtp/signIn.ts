import { createHmac } from 'node:crypto';

import { MailError } from '../errors';
import type { ConnectionContext, Login, SmtpAccount } from '../net/account';
import { loginRefused } from '../net/loginAdvice';
import { withLogin, xoauth2Response } from '../net/xoauth2';
import { greet, type GreetedLink, turnedAway } from './greet';
import { isPositive, isTemporary, type SmtpReply } from './reply';
import type { SmtpLink } from './SmtpLink';

const CONTINUE = 334;
/** RFC 4954, 4: a first response that makes the command longer goes on a line of its own. */
const MAX_COMMAND_OCTETS = 510;

type Mechanism = (link: SmtpLink, user: string, secret: string) => Promise<SmtpReply>;

const base64 = (text: string): string => Buffer.from(text).toString('base64');

async function authenticate(link: SmtpLink, name: string, response: string): Promise<SmtpReply> {
	const command = `AUTH ${name}`;
	if (command.length + response.length < MAX_COMMAND_OCTETS) {
		return await link.command(`${command} `, response);
	}
	const reply = await link.command(command);
	return reply.code === CONTINUE ? await link.command('', response) : reply;
}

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

/** Connects, and signs in with the first mechanism that the server offers. */
export async function signIn(
	account: SmtpAccount & { login: Login },
	context: ConnectionContext,
): Promise<GreetedLink> {
	const { type, user } = account.login;
	const wanted = type === 'oAuth2' ? ['XOAUTH2'] : ['PLAIN', 'LOGIN', 'CRAM-MD5'];
	return await withLogin(account, async (secret) => {
		const { link, extensions } = await greet(account, context);
		if (account.signInOptional && !extensions.has('AUTH')) return { link, extensions };
		try {
			const name = wanted.find((candidate) => extensions.get('AUTH')?.includes(candidate));
			if (!name) throw noMechanism(account, wanted, extensions.has('STARTTLS'));
			const reply = await mechanisms[name](link, user, secret);
			if (isTemporary(reply)) throw turnedAway(account, reply);
			if (!isPositive(reply)) throw loginRefused(account, reply.text);
		} catch (error) {
			link.abort();
			throw error;
		}
		context.onStep?.('signIn', user);
		return { link, extensions };
	});
}

function noMechanism(
	{ host, security }: SmtpAccount,
	wanted: string[],
	hasTls: boolean,
): MailError {
	const message = `The SMTP server ${host} offers no sign-in with ${wanted.join(' or ')}`;
	return new MailError('SIGN_IN_UNAVAILABLE', message, {
		advice:
			security === 'none' && hasTls
				? "Set 'Security' to STARTTLS: most servers offer sign-in only over TLS."
				: "Check 'Port' (465 or 587) and the kind of credential. If the server needs none, set 'Sign-In' to None.",
	});
}

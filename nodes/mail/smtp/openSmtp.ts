import { isIPv6 } from 'node:net';
import { hostname } from 'node:os';

import { type ErrorCode, isBusy, MailError } from '../errors';
import type {
	ConnectionContext,
	Endpoint,
	Login,
	MailboxAccount,
	SmtpAccount,
} from '../net/account';
import { connectSocket, secureSocket } from '../net/connectSocket';
import { loginRefused } from '../net/loginAdvice';
import { withLogin } from '../net/xoauth2';
import { signIn as signInToPop3 } from '../pop3/signIn';
import { mechanisms } from './mechanisms';
import { isPositive, isTemporary, type SmtpReply } from './reply';
import { SmtpLink } from './SmtpLink';
import { type Extensions, SmtpSession } from './SmtpSession';

interface GreetedLink {
	link: SmtpLink;
	extensions: Extensions;
}

export async function openSmtp(
	account: SmtpAccount,
	context: ConnectionContext,
): Promise<SmtpSession> {
	const { login } = account;
	if (login.type === 'popBeforeSmtp') await popBeforeSmtp(login.pop3, context);
	const { link, extensions } = await (login.type === 'none' || login.type === 'popBeforeSmtp'
		? greet(account, context)
		: signIn({ ...account, login }, context));
	const offers = Array.from(extensions, (offer) => offer.flat().join(' '));
	context.onStep?.('capabilities', offers.sort().join(', '));
	return new SmtpSession(link, extensions, account.host);
}

/** Connects and signs in, and sends nothing. */
export async function verifySmtp(account: SmtpAccount, context: ConnectionContext): Promise<void> {
	const session = await openSmtp(account, context);
	await session.close();
}

/** Signs in to POP3 and leaves at once, after which the provider lets this address send. */
export async function popBeforeSmtp(
	account: MailboxAccount,
	context: ConnectionContext,
): Promise<void> {
	try {
		const { connection } = await signInToPop3(account, { ...context, onStep: undefined });
		// The sign-in is all that counts, so a QUIT that fails does not matter.
		await connection.send({ line: 'QUIT' }).catch(() => {});
		connection.destroy();
	} catch (error) {
		// A busy mailbox means that the password was right, and that it was just used.
		if (!isBusy(error)) throw error;
	}
}

/** Connects, says hello, and starts TLS where the account asks for it. */
export async function greet(
	endpoint: SmtpAccount,
	context: ConnectionContext,
): Promise<GreetedLink> {
	let link = new SmtpLink(await connectSocket(endpoint, context), endpoint, context);
	try {
		const greeting = await link.greeting();
		if (!isPositive(greeting)) throw turnedAway(endpoint, greeting);
		const extensions = await hello(link, endpoint);
		const staysPlain = endpoint.starttlsOptional && !extensions.has('STARTTLS');
		if (endpoint.security !== 'starttls' || staysPlain) return { link, extensions };

		await askForTls(link, extensions, endpoint);
		link = new SmtpLink(await secureSocket(link.release(), endpoint, context), endpoint, context);
		return { link, extensions: await hello(link, endpoint) };
	} catch (error) {
		link.abort();
		throw error;
	}
}

async function hello(link: SmtpLink, endpoint: SmtpAccount): Promise<Extensions> {
	const name = endpoint.clientName?.replace(/[^!-~]/g, '') || ownName(link.localAddress);
	const reply = await link.command(`EHLO ${name}`);
	if (isPositive(reply)) {
		const offers = reply.lines.slice(1).map((line) => line.toUpperCase().split(/[ =]+/));
		// Reversed, so that `AUTH` wins over the obsolete `AUTH=` that follows it.
		return new Map(offers.reverse().map(([keyword, ...parameters]) => [keyword, parameters]));
	}
	if (!isTemporary(reply) && isPositive(await link.command(`HELO ${name}`))) return new Map();
	throw turnedAway(endpoint, reply);
}

/** RFC 5321, 4.1.4: a fully qualified name, else the address. */
function ownName(address: string): string {
	if (/^[a-z\d-]+(\.[a-z\d-]+)+$/i.test(hostname())) return hostname();
	return isIPv6(address) ? `[IPv6:${address}]` : `[${address}]`;
}

async function askForTls(link: SmtpLink, offered: Extensions, endpoint: Endpoint): Promise<void> {
	const reply = offered.has('STARTTLS') ? await link.command('STARTTLS') : undefined;
	if (reply && isPositive(reply)) return;
	if (reply && isTemporary(reply)) throw turnedAway(endpoint, reply);
	const server = `${endpoint.host}:${endpoint.port}`;
	throw new MailError('STARTTLS_UNAVAILABLE', `The server ${server} does not offer STARTTLS`, {
		advice: "Use port 465 with 'Security' set to TLS. On a network that you trust, None works too.",
		response: reply?.text,
	});
}

/** Connects, and signs in with the first mechanism that the server offers. */
async function signIn(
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

function turnedAway({ host, port }: Endpoint, reply: SmtpReply): MailError {
	const message = `The server ${host}:${port} turned the connection away: ${reply.text}`;
	const [code, advice]: [ErrorCode, string] = isTemporary(reply)
		? ['SERVER_UNAVAILABLE', 'Try again later.']
		: ['COMMAND_REFUSED', "Check 'Host' and 'Port', and that it takes email from this machine."];
	return new MailError(code, message, { advice, response: reply.text });
}

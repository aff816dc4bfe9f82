import { createHmac } from 'node:crypto';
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
import { loginRefused, withLogin, xoauth2Response } from '../net/login';
import { signIn as signInToPop3 } from '../pop3/signIn';
import { isPositive, isTemporary, type SmtpReply } from './reply';
import { SmtpSession } from './SmtpSession';

const CONTINUE = 334;
/** RFC 4954, 4: a first response that makes the command longer goes on a line of its own. */
const MAX_COMMAND_OCTETS = 510;

export async function openSmtp(
	account: SmtpAccount,
	context: ConnectionContext,
): Promise<SmtpSession> {
	const { login } = account;
	if (login.type === 'popBeforeSmtp') await popBeforeSmtp(login.pop3, context);
	const session = await ('user' in login
		? withLogin({ ...account, login }, (secret) => connect(account, context, { ...login, secret }))
		: connect(account, context));
	const offers = Array.from(session.extensions, (offer) => offer.flat().join(' '));
	context.onStep?.('capabilities', offers.sort().join(', '));
	return session;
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

/** Says hello, starts TLS where the account asks for it, and signs in. */
async function connect(
	account: SmtpAccount,
	context: ConnectionContext,
	login?: Login & { secret: string },
): Promise<SmtpSession> {
	let session = new SmtpSession(await connectSocket(account, context), account, context);
	try {
		const greeting = await session.greeting();
		if (!isPositive(greeting)) throw turnedAway(account, greeting);
		await hello(session, account);
		const staysPlain = account.starttlsOptional && !session.extensions.has('STARTTLS');
		if (account.security === 'starttls' && !staysPlain) {
			await askForTls(session);
			const socket = await secureSocket(session.release(), account, context);
			session = new SmtpSession(socket, account, context);
			await hello(session, account);
		}
		if (!login || (account.signInOptional && !session.extensions.has('AUTH'))) return session;
		const reply = await mechanismFor(session, login)(session, login.user, login.secret);
		if (isTemporary(reply)) throw turnedAway(account, reply);
		if (!isPositive(reply)) throw loginRefused({ ...account, login }, reply.text);
		context.onStep?.('signIn', login.user);
		return session;
	} catch (error) {
		session.abort();
		throw error;
	}
}

async function hello(session: SmtpSession, account: SmtpAccount): Promise<void> {
	const name = account.clientName?.replace(/[^!-~]/g, '') || ownName(session.socket.localAddress);
	const reply = await session.command(`EHLO ${name}`);
	if (isPositive(reply)) {
		const offers = reply.lines.slice(1).map((line) => line.toUpperCase().split(/[ =]+/));
		// Reversed, so that `AUTH` wins over the obsolete `AUTH=` that follows it.
		for (const [keyword, ...values] of offers.reverse()) session.extensions.set(keyword, values);
	} else if (isTemporary(reply) || !isPositive(await session.command(`HELO ${name}`))) {
		throw turnedAway(account, reply);
	}
}

/** RFC 5321, 4.1.4: a fully qualified name, else the address. */
function ownName(address = '127.0.0.1'): string {
	if (/^[a-z\d-]+(\.[a-z\d-]+)+$/i.test(hostname())) return hostname();
	return isIPv6(address) ? `[IPv6:${address}]` : `[${address}]`;
}

async function askForTls(session: SmtpSession): Promise<void> {
	const { extensions, endpoint } = session;
	const reply = extensions.has('STARTTLS') ? await session.command('STARTTLS') : undefined;
	if (reply && isPositive(reply)) return;
	if (reply && isTemporary(reply)) throw turnedAway(endpoint, reply);
	const server = `${endpoint.host}:${endpoint.port}`;
	throw new MailError('STARTTLS_UNAVAILABLE', `The server ${server} does not offer STARTTLS`, {
		advice: "Use port 465 with 'Security' set to TLS. On a network that you trust, None works too.",
		response: reply?.text,
	});
}

function turnedAway({ host, port }: Endpoint, reply: SmtpReply): MailError {
	const message = `The server ${host}:${port} turned the connection away: ${reply.text}`;
	const [code, advice]: [ErrorCode, string] = isTemporary(reply)
		? ['SERVER_UNAVAILABLE', 'Try again later.']
		: ['COMMAND_REFUSED', "Check 'Host' and 'Port', and that it takes email from this machine."];
	return new MailError(code, message, { advice, response: reply.text });
}

type Mechanism = (session: SmtpSession, user: string, secret: string) => Promise<SmtpReply>;

const base64 = (text: string): string => Buffer.from(text).toString('base64');

async function authenticate(
	session: SmtpSession,
	name: string,
	response: string,
): Promise<SmtpReply> {
	const command = `AUTH ${name}`;
	if (command.length + response.length < MAX_COMMAND_OCTETS) {
		return await session.command(`${command} `, response);
	}
	const reply = await session.command(command);
	return reply.code === CONTINUE ? await session.command('', response) : reply;
}

/** The SASL mechanisms, each of which gives the server's last reply. */
const mechanisms: Record<string, Mechanism> = {
	PLAIN: async (session, user, password) =>
		await authenticate(session, 'PLAIN', base64(`\0${user}\0${password}`)),
	async LOGIN(session, user, password) {
		let reply = await session.command('AUTH LOGIN');
		for (const answer of [user, password]) {
			if (reply.code === CONTINUE) reply = await session.command('', base64(answer));
		}
		return reply;
	},
	async 'CRAM-MD5'(session, user, password) {
		const reply = await session.command('AUTH CRAM-MD5');
		if (reply.code !== CONTINUE) return reply;
		const challenge = Buffer.from(reply.lines[0], 'base64');
		const digest = createHmac('md5', password).update(challenge).digest('hex');
		return await session.command('', base64(`${user} ${digest}`));
	},
	async XOAUTH2(session, user, token) {
		const reply = await authenticate(session, 'XOAUTH2', xoauth2Response(user, token));
		// Gmail explains a bad token in a continuation, and refuses it after an empty line.
		return reply.code === CONTINUE ? await session.command('') : reply;
	},
};

/** The first of ours that the server offers. */
function mechanismFor({ extensions, endpoint }: SmtpSession, { type }: Login): Mechanism {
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

import { MailError } from '../errors';
import type { ConnectionContext, MailboxAccount } from '../net/account';
import { bandwidthBlock } from '../net/bandwidthBlock';
import { connectSocket, secureSocket } from '../net/connectSocket';
import { loginRefused } from '../net/loginAdvice';
import { withLogin } from '../net/xoauth2';
import { authenticate } from './authenticate';
import { askCapabilities, type Capabilities } from './capabilities';
import { Pop3Connection } from './Pop3Connection';
import { passingRefusal } from './refusal';

export interface SignedIn {
	connection: Pop3Connection;
	/** As they were before the sign-in. */
	capabilities: Capabilities;
	greeting: string;
}

export async function signIn(
	account: MailboxAccount,
	context: ConnectionContext,
): Promise<SignedIn> {
	return await withLogin(account, async (secret) => await attempt(account, secret, context));
}

async function attempt(
	account: MailboxAccount,
	secret: string,
	context: ConnectionContext,
): Promise<SignedIn> {
	checkOneLine('User', account.login.user);
	checkOneLine('Password', secret);
	const socket = await connectSocket(account, context);
	let connection = new Pop3Connection(socket, account, context);
	try {
		const greeting = await readGreeting(connection);
		if (account.security === 'starttls') {
			await requestTls(connection, account);
			const secure = await secureSocket(socket, account, context);
			connection = new Pop3Connection(secure, account, context);
		}
		const capabilities = await askCapabilities(connection);
		// Else Courier sends a stand-in for each email with UTF-8 in its headers (RFC 6856).
		if (capabilities.has('UTF8')) await connection.send({ line: 'UTF8' });
		const reply = await authenticate(connection, account.login, secret, { greeting, capabilities });
		if (reply.status !== 'ok')
			throw passingRefusal(reply.line) ?? loginRefused(account, reply.line);
		context.onStep?.('signIn', account.login.user);
		return { connection, capabilities, greeting };
	} catch (error) {
		connection.destroy();
		throw error;
	}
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

/** Does not ask for the capabilities first: what comes in plain text cannot be trusted anyway. */
async function requestTls(
	connection: Pop3Connection,
	{ host, port }: MailboxAccount,
): Promise<void> {
	const { status, line } = await connection.send({ line: 'STLS', startsTls: true });
	if (status === 'ok') return;
	throw new MailError(
		'STARTTLS_UNAVAILABLE',
		`The server ${host}:${port} does not offer STARTTLS`,
		{
			advice: "Set 'Security' to TLS and 'Port' to 995. The password was not sent.",
			response: line,
		},
	);
}

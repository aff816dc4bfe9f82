import { isIPv6 } from 'node:net';
import { hostname } from 'node:os';

import { type ErrorCode, MailError } from '../errors';
import type { ConnectionContext, Endpoint, SmtpAccount } from '../net/account';
import { connectSocket, secureSocket } from '../net/connectSocket';
import { isPositive, isTemporary, type SmtpReply } from './reply';
import { SmtpLink } from './SmtpLink';

/** The server's extensions in upper case, each with its parameters. */
export type Extensions = Map<string, string[]>;

export interface GreetedLink {
	link: SmtpLink;
	extensions: Extensions;
}

export function turnedAway({ host, port }: Endpoint, reply: SmtpReply): MailError {
	const message = `The server ${host}:${port} turned the connection away: ${reply.text}`;
	const [code, advice]: [ErrorCode, string] = isTemporary(reply)
		? ['SERVER_UNAVAILABLE', 'Try again later.']
		: ['COMMAND_REFUSED', "Check 'Host' and 'Port', and that it takes email from this machine."];
	return new MailError(code, message, { advice, response: reply.text });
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

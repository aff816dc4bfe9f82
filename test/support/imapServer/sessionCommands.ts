import { TLSSocket } from 'node:tls';

import type { Connection } from './Connection';
import type { Command } from './syntax';

/** Gives the tagged reply without its tag, or nothing if it has answered by itself. */
export type Handler = (
	client: Connection,
	command: Command,
) => string | undefined | Promise<string | undefined>;

const LOGIN_FAILED = 'NO [AUTHENTICATIONFAILED] Authentication failed';

export function capabilityList({ server, secure }: Connection) {
	const starttls = server.security === 'starttls' && !secure;
	return [...server.capabilities, ...(starttls ? ['STARTTLS', 'LOGINDISABLED'] : [])].join(' ');
}

function signIn(client: Connection, accepted: boolean) {
	client.signedIn = accepted;
	if (!accepted) return client.server.options.loginRefusal ?? LOGIN_FAILED;
	return `OK [CAPABILITY ${capabilityList(client)}] Signed in`;
}

function checkPassword(client: Connection, user: unknown, password: unknown) {
	const { server } = client;
	return signIn(client, String(user) === server.user && String(password) === server.password);
}

/** The commands that need no sign-in. */
export const sessionCommands: Record<string, Handler> = {
	CAPABILITY(client) {
		client.send(`* CAPABILITY ${capabilityList(client)}`);
		return 'OK Listed';
	},

	NOOP(client) {
		client.sync();
		return 'OK Nothing done';
	},

	ID(client) {
		client.send('* ID ("name" "Embedded" "version" "1")');
		return 'OK Told';
	},

	ENABLE(client, { args }) {
		client.uidOnly = args.includes('UIDONLY');
		client.send(`* ENABLED ${args.join(' ')}`);
		return 'OK Enabled';
	},

	LOGOUT(client, { tag }) {
		client.socket.end(`* BYE Goodbye\r\n${tag} OK Signed out\r\n`);
		return undefined;
	},

	STARTTLS(client, { tag }) {
		client.send(`${tag} OK Begin TLS`);
		client.use(new TLSSocket(client.socket, { isServer: true, ...client.server.certificates }));
		client.secure = true;
		return undefined;
	},

	LOGIN: (client, { args: [user, password] }) => checkPassword(client, user, password),

	async AUTHENTICATE(client, { args: [mechanism, initial] }) {
		if (!initial) client.send('+ ');
		const answer = Buffer.from(String(initial ?? (await client.readLine())), 'base64').toString();
		if (mechanism === 'PLAIN') {
			const [, user, password] = answer.split('\0');
			return checkPassword(client, user, password);
		}
		const [user, token] = answer.split('\x01').map((field) => field.replace(/^\w+=(Bearer )?/, ''));
		if (mechanism === 'XOAUTH2' && (await client.server.options.checkToken?.(token, user))) {
			return signIn(client, true);
		}
		// As Gmail does: the reason comes as a challenge, which the client must answer with nothing.
		client.send(`+ ${btoa('{"status":"400","schemes":"Bearer"}')}`);
		return (await client.readLine()) === '' ? signIn(client, false) : 'BAD Expected an empty line';
	},
};

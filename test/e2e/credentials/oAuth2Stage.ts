import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { startDovecot } from '../../support/dovecot';
import { type Credential, type N8nOptions, startN8n } from '../../support/n8n';
import { startSmtpServer } from '../../support/smtpServer';
import { startTokenServer } from '../../support/tokenServer';

export type OAuth2Stage = Awaited<ReturnType<typeof startOAuth2Stage>>;

/** n8n, a token server, and a Dovecot and an SMTP server that take that server's tokens. */
export async function startOAuth2Stage(options: N8nOptions = { env: { N8N_LOG_LEVEL: 'debug' } }) {
	const tokens = await startTokenServer();
	const [n8n, dovecot, smtp] = await Promise.all([
		startN8n(options),
		startDovecot(),
		startSmtpServer({
			security: 'starttls',
			acceptsToken: (token, user) => tokens.ownerOf(token) === user,
		}),
	]);
	const settings = join(dovecot.folder, 'oauth2.conf');
	await writeFile(settings, `tokeninfo_url = ${tokens.url}/tokeninfo?access_token=\n`);
	await dovecot.restart(
		`passdb {\n driver = oauth2\n mechanisms = xoauth2\n args = ${settings}\n}`,
	);

	async function authorizationUrl({ id }: Credential) {
		return new URL(await n8n.rest.get(`oauth2-credential/auth?id=${id}`));
	}

	/** What the Connect button and the browser do. */
	async function connect(credential: Credential) {
		const consent = await fetch(await authorizationUrl(credential), { redirect: 'manual' });
		const { pathname, search } = new URL(consent.headers.get('location')!);
		await (await n8n.rest.fetch(pathname + search)).text();
	}

	/** A new mailbox with its app and its credential, not yet connected. */
	async function account(overrides: object | ((address: string) => object) = {}) {
		const user = dovecot.user();
		const app = tokens.register(user.address);
		const credential = await n8n.createCredential('mailroomOAuth2Api', {
			...tokens.credential(app),
			imapHost: '127.0.0.1',
			imapPort: dovecot.ports.imaps,
			pop3Host: '127.0.0.1',
			pop3Port: dovecot.ports.pop3s,
			smtpHost: '127.0.0.1',
			smtpPort: smtp.port,
			smtpSecurity: 'starttls',
			caCertificate: dovecot.ca,
			...(typeof overrides === 'function' ? overrides(user.address) : overrides),
		});
		const node = (type: string, parameters: object = {}) => ({
			type,
			credentials: [credential],
			parameters: { authentication: 'oAuth2', options: { trace: true }, ...parameters },
		});
		return { user, app, credential, node, connect: () => connect(credential) };
	}

	const close = () => Promise.all([n8n.close(), dovecot.close(), smtp.stop(), tokens.stop()]);
	return { n8n, dovecot, smtp, tokens, account, authorizationUrl, close };
}

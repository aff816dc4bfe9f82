import type {
	Endpoint,
	Login,
	MailboxAccount,
	Protocol,
	SmtpAccount,
} from '../../mail/net/account';
import { presetOfHost, presets, sendingRulesOf, tlsPorts } from '../../mail/net/presets';
import { readText } from '../parameters/readValue';
import { accessTokenSource, OAUTH2_TYPE } from './accessToken';
import { readAllowedRecipients } from './allowedRecipients';
import {
	type AccountHost,
	type CredentialData,
	invalidCredential,
	readClientName,
	readDkim,
	readOptional,
	readRequired,
	readServerAddress,
} from './credentialData';

const POP3_PLAIN_PORT = 110;
const OUTLOOK_COM_ADDRESS = /@(outlook|hotmail|live|msn)\.(com?\.)?[a-z]{2,3}$/i;
const SHARED_TENANTS = ['', 'common', 'organizations', 'consumers'];
/** A wildcard must leave a domain of two labels at least, or it would trust everyone's servers. */
const CHECKER_NAME = /^(\*\.[\w-]+\.)?[\w-]+(\.[\w-]+)*$/;

/** Evaluates no parameter, so a trigger may call it at any time, and sees an edited credential. */
export async function readMailboxAccount(
	host: AccountHost,
	itemIndex?: number,
): Promise<MailboxAccount> {
	const { authentication, protocol } = host.getNode().parameters;
	const read = async (type: string): Promise<CredentialData> =>
		await host.getCredentials(type, itemIndex);
	switch (authentication) {
		case 'pop3':
			return mailboxAccount(await read('mailroomPop3Api'), 'pop3');
		case 'oAuth2':
			return mailboxAccount(await read(OAUTH2_TYPE), protocol === 'pop3' ? 'pop3' : 'imap', host);
		case 'builtIn':
			return builtInImapAccount(await read('imap'));
		default:
			return mailboxAccount(await read('mailroomImapApi'), 'imap');
	}
}

/** The mailbox in which Mailroom Send saves sent mail and drafts. */
export async function readImapAccountForSending(host: AccountHost): Promise<MailboxAccount> {
	return host.getNode().parameters.authentication === 'oAuth2'
		? mailboxAccount(await host.getCredentials(OAUTH2_TYPE), 'imap', host)
		: mailboxAccount(await host.getCredentials('mailroomImapApi'), 'imap');
}

export async function readSmtpAccount(host: AccountHost, itemIndex?: number): Promise<SmtpAccount> {
	switch (host.getNode().parameters.authentication) {
		case 'oAuth2':
			return smtpAccount(await host.getCredentials(OAUTH2_TYPE, itemIndex), host);
		case 'builtIn':
			return builtInSmtpAccount(await host.getCredentials('smtp', itemIndex));
		default:
			return smtpAccount(await host.getCredentials('mailroomSmtpApi', itemIndex));
	}
}

/** With a `tokenHost` the credential is OAuth2, and that host renews its token. */
export function mailboxAccount(
	data: CredentialData,
	protocol: MailboxAccount['protocol'],
	tokenHost?: AccountHost,
): MailboxAccount {
	const server = tokenHost ? oAuth2Server(data, protocol) : passwordServer(data, protocol);
	const login = tokenHost ? tokenLogin(data, tokenHost) : passwordLogin(data, server);
	return { protocol, ...server, login, trustedChecker: readTrustedChecker(data, server) };
}

export function smtpAccount(data: CredentialData, tokenHost?: AccountHost): SmtpAccount {
	const server = tokenHost ? oAuth2Server(data, 'smtp') : passwordServer(data, 'smtp');
	const login = tokenHost
		? tokenLogin(data, tokenHost, readOptional(data.smtpUser, 'SMTP User'))
		: smtpLogin(data, server);
	return {
		protocol: 'smtp',
		...server,
		...sendingRulesOf(server.host),
		clientName: readClientName(data.clientName),
		login,
		dkim: readDkim(data),
		allowedRecipients:
			'allowedRecipients' in data ? readAllowedRecipients(data.allowedRecipients) : undefined,
	};
}

/** With SSL/TLS off, n8n's own trigger speaks plain text and never tries STARTTLS. */
export function builtInImapAccount(data: CredentialData): MailboxAccount {
	return mailboxAccount({ ...data, security: data.secure === false ? 'none' : 'tls' }, 'imap');
}

/** n8n's Send Email uses STARTTLS and signs in only where the server offers them. */
export function builtInSmtpAccount(data: CredentialData): SmtpAccount {
	const withoutTls = data.disableStartTls === true ? 'none' : 'starttls';
	const security = data.secure === false ? withoutTls : 'tls';
	const login = data.user && data.password ? 'password' : 'none';
	return {
		...smtpAccount({ ...data, security, login }),
		starttlsOptional: security === 'starttls',
		signInOptional: true,
		clientName: readOptional(data.hostName, 'Client Host Name'),
	};
}

function passwordServer(data: CredentialData, protocol: Protocol): Endpoint {
	const { provider = 'custom', host, port, security = 'tls' } = data;
	const server =
		provider === 'custom'
			? readServerAddress({ host, port, security }, tlsPorts[protocol])
			: presets[readText(provider)]?.servers?.[protocol];
	if (!server) {
		const problem = `Provider has no ${protocol.toUpperCase()} server`;
		throw invalidCredential(problem, 'Choose a provider from the list, or Custom.');
	}
	const allowUnauthorizedCerts = data.allowUnauthorizedCerts === true;
	return { ...server, caCertificate: readText(data.caCertificate), allowUnauthorizedCerts };
}

function oAuth2Server(data: CredentialData, protocol: Protocol): Endpoint {
	if (data.provider === 'microsoft') return microsoftServer(data, protocol);
	if (data.provider === 'custom') return customOAuth2Server(data, protocol);
	if (data.provider !== 'google')
		throw invalidCredential('Provider is not known', 'Choose Microsoft, Google or Custom.');
	if (data.grantType !== 'clientCredentials') return presets.gmail.servers[protocol]!;
	throw invalidCredential(
		'Grant Type is Client Credentials, which Google does not offer',
		'Open the credential, do as its notice says, and connect the account.',
	);
}

function microsoftServer(data: CredentialData, protocol: Protocol): Endpoint {
	const tenant = readText(data.tenant).toLowerCase();
	if (data.grantType === 'clientCredentials' && SHARED_TENANTS.includes(tenant)) {
		throw invalidCredential(
			'Tenant must name your organization for app-only access',
			"Put the Directory (tenant) ID from the app's page in Microsoft Entra into Tenant.",
		);
	}
	if (data.sendOnly === true && protocol !== 'smtp') {
		throw invalidCredential(
			'Send Only is on, so it cannot open a mailbox',
			'Turn Send Only off, and connect the account again.',
		);
	}
	const personal = tenant === 'consumers' || OUTLOOK_COM_ADDRESS.test(readText(data.user));
	return (personal ? presets.outlook : presets.microsoft365).servers[protocol]!;
}

function customOAuth2Server(data: CredentialData, protocol: Protocol): Endpoint {
	const prefix = `${protocol.toUpperCase()} `;
	const typed = {
		host: data[`${protocol}Host`],
		port: data[`${protocol}Port`],
		security: data[`${protocol}Security`] ?? 'tls',
	};
	const server = readServerAddress(typed, tlsPorts[protocol], prefix);
	if (server.security === 'none') {
		throw invalidCredential(
			`${prefix}Security is None, but a token is sent only over TLS`,
			'Choose TLS or STARTTLS.',
		);
	}
	return { ...server, caCertificate: readText(data.caCertificate) };
}

function tokenLogin(data: CredentialData, host: AccountHost, otherUser?: string): Login {
	const user = readRequired(data.user, 'Email Address');
	return { type: 'oAuth2', user: otherUser ?? user, getAccessToken: accessTokenSource(host) };
}

function passwordLogin(data: CredentialData, { host }: Endpoint): Login {
	const user = readRequired(data.user, 'User');
	readRequired(data.password, 'Password');
	// Providers show app passwords in groups. In any other password a space counts, even at the end.
	const padding = presetOfHost(host)?.appPasswordPlace ? /\s/g : /[\r\n]/g;
	return { type: 'password', user, password: String(data.password).replace(padding, '') };
}

function smtpLogin(data: CredentialData, server: Endpoint): SmtpAccount['login'] {
	if (data.login === 'none') return { type: 'none' };
	if (data.login !== 'popBeforeSmtp') return passwordLogin(data, server);
	const { popHost, popPort: port, popSecurity: security = 'starttls' } = data;
	const host = readText(popHost) || server.host;
	const address = readServerAddress({ host, port, security }, POP3_PLAIN_PORT, 'POP3 ');
	const login = passwordLogin(data, address);
	return { type: 'popBeforeSmtp', pop3: { ...server, ...address, protocol: 'pop3', login } };
}

/** Takes one name or several, or a whole pasted header. Without any, the host's preset decides. */
function readTrustedChecker(
	data: CredentialData,
	{ host }: Endpoint,
): MailboxAccount['trustedChecker'] {
	const typed = readText(data.trustedChecker).toLowerCase();
	if (!typed) return presetOfHost(host)?.trustedChecker;
	const names = typed
		.replace(/^authentication-results\s*:/, '')
		.replace(/(\s+\d+)?\s*;[^;]*=.*/s, '')
		.split(/[\s,;]+/)
		.filter(Boolean)
		.map((name) => name.replace(/\.$/, ''));
	if (names.length > 0 && names.every((name) => CHECKER_NAME.test(name))) return { names };
	throw invalidCredential(
		'Trusted Checker is not a server name',
		'Give the name that stands before the first semicolon of the topmost Authentication-Results header, such as mx.example.com.',
	);
}

import type { MailboxAccount, SmtpAccount } from '../../mail/net/account';
import { type AccountHost, type CredentialData, readOptional } from './credentialData';
import { readOAuth2MailboxAccount, readOAuth2SmtpAccount } from './oAuth2Credential';
import { passwordMailboxAccount, passwordSmtpAccount } from './passwordCredential';

async function readImapAccount(host: AccountHost, itemIndex?: number): Promise<MailboxAccount> {
	return passwordMailboxAccount(await host.getCredentials('mailroomImapApi', itemIndex), 'imap');
}

/** Evaluates no parameter, so a trigger may call it at any time, and sees an edited credential. */
export async function readMailboxAccount(
	host: AccountHost,
	itemIndex?: number,
): Promise<MailboxAccount> {
	const { authentication, protocol } = host.getNode().parameters;
	switch (authentication) {
		case 'pop3':
			return passwordMailboxAccount(
				await host.getCredentials('mailroomPop3Api', itemIndex),
				'pop3',
			);
		case 'oAuth2':
			return await readOAuth2MailboxAccount(host, protocol === 'pop3' ? 'pop3' : 'imap', itemIndex);
		case 'builtIn':
			return builtInImapAccount(await host.getCredentials('imap', itemIndex));
		default:
			return await readImapAccount(host, itemIndex);
	}
}

/** The mailbox in which Mailroom Send saves sent mail and drafts. */
export async function readImapAccountForSending(
	host: AccountHost,
	itemIndex?: number,
): Promise<MailboxAccount> {
	return host.getNode().parameters.authentication === 'oAuth2'
		? await readOAuth2MailboxAccount(host, 'imap', itemIndex)
		: await readImapAccount(host, itemIndex);
}

export async function readSmtpAccount(host: AccountHost, itemIndex?: number): Promise<SmtpAccount> {
	switch (host.getNode().parameters.authentication) {
		case 'oAuth2':
			return await readOAuth2SmtpAccount(host, itemIndex);
		case 'builtIn':
			return builtInSmtpAccount(await host.getCredentials('smtp', itemIndex));
		default:
			return passwordSmtpAccount(await host.getCredentials('mailroomSmtpApi', itemIndex));
	}
}

/** With SSL/TLS off, n8n's own trigger speaks plain text and never tries STARTTLS. */
export function builtInImapAccount(data: CredentialData): MailboxAccount {
	const security = data.secure === false ? 'none' : 'tls';
	return passwordMailboxAccount({ ...data, security }, 'imap');
}

/** n8n's Send Email uses STARTTLS and signs in only where the server offers them. */
export function builtInSmtpAccount(data: CredentialData): SmtpAccount {
	const withoutTls = data.disableStartTls === true ? 'none' : 'starttls';
	const security = data.secure === false ? withoutTls : 'tls';
	const login = data.user && data.password ? 'password' : 'none';
	return {
		...passwordSmtpAccount({ ...data, security, login }),
		starttlsOptional: security === 'starttls',
		signInOptional: true,
		clientName: readOptional(data.hostName, 'Client Host Name'),
	};
}

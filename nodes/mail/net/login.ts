import { MailError, withoutSecrets } from '../errors';
import type { Account, Login, Security } from './account';
import { presetOfHost, presets } from './presets';

/** The SASL XOAUTH2 initial response, in base64. */
export function xoauth2Response(user: string, token: string): string {
	return Buffer.from(`user=${user}\x01auth=Bearer ${token}\x01\x01`).toString('base64');
}

/**
 * Runs `attempt` with the password or an access token. A token can be revoked before its time, so
 * a refused one is renewed and tried once more. A refused password is not: that locks accounts.
 */
export async function withLogin<T>(
	{ login, security }: { login: Login; security: Security },
	attempt: (secret: string) => Promise<T>,
): Promise<T> {
	if (login.type === 'password') return await attempt(login.password);
	if (security === 'none') {
		throw new MailError('INVALID_SETTING', 'An OAuth2 token is sent only over TLS', {
			advice: "Set the server's 'Security' in the credential to TLS or STARTTLS.",
		});
	}
	const token = await login.getAccessToken();
	try {
		return await attempt(token);
	} catch (error) {
		if (!(error instanceof MailError) || error.code !== 'LOGIN_REFUSED') throw error;
		return await attempt(await login.getAccessToken(token));
	}
}

const USE_OAUTH2 = 'Use a Mailroom OAuth2 credential with the provider Microsoft.';

/** Replies that give their cause away, whatever the host is called. The first match wins. */
const knownRefusals: Array<[reply: RegExp, advice: string]> = [
	[
		/SmtpClientAuthentication is disabled/i,
		'SMTP AUTH is off for this mailbox or tenant, and OAuth2 needs it too. An administrator turns it on with Set-CasMailbox -SmtpClientAuthenticationDisabled $false.',
	],
	[
		/basic ?auth(entication)? ?(is )?(disabled|blocked|not supported)/i,
		`Microsoft takes no password here. ${USE_OAUTH2}`,
	],
	[
		/authenticated but not connected/i,
		'Microsoft took the sign-in but did not open the mailbox. Check that IMAP or POP3 is on for it, that the address is right, and that the user or app has full access to it. If all that holds, it is a passing fault: try again.',
	],
	[
		/application-specific password required/i,
		`Google takes no account password here. Make an app password ${presets.gmail.appPasswordPlace}, or use a Mailroom OAuth2 credential.`,
	],
	[
		/web ?login ?required|log in (via|with) your web browser/i,
		'The provider has blocked this sign-in. Sign in to the account in a browser, confirm the security prompt, and try again.',
	],
	[
		/not enabled for (IMAP|POP)|(IMAP|POP3?) access is disabled/i,
		"This protocol is off for the account. Turn it on in the mailbox's settings (Gmail: Forwarding and POP/IMAP), or ask the administrator to.",
	],
	[
		/(plain|clear) ?text authentication|PRIVACYREQUIRED|must issue a STARTTLS|encryption required/i,
		'The server takes a password only over an encrypted link. Set Security to TLS or STARTTLS in the credential.',
	],
];

function isMicrosoft(host: string): boolean {
	return /(^|\.)(office365|office|outlook)\.com$/.test(host);
}

function tokenAdvice({ host, protocol }: Account): string {
	const name = protocol.toUpperCase();
	if (isMicrosoft(host)) {
		const shared =
			protocol === 'smtp'
				? ' For a shared mailbox, put the address of the person who connected into SMTP User.'
				: '';
		return `Check that Email Address is a mailbox that the connected user or app may open, that the app has the ${name} permission, and that ${name} is on for the mailbox and not blocked by security defaults.${shared} App-only access also needs New-ServicePrincipal and Add-MailboxPermission.`;
	}
	if (presetOfHost(host) === presets.gmail) {
		return 'Check that Email Address is the Google account that was connected. Then connect the credential again, and allow access to Gmail.';
	}
	return `Check that Email Address belongs to the connected account, and that Scope covers ${name}. Then connect the credential again.`;
}

function passwordAdvice({ host }: Account): string {
	if (isMicrosoft(host)) {
		return `Microsoft takes no passwords for IMAP and POP3, and by default none for SMTP. ${USE_OAUTH2}`;
	}
	const preset = presetOfHost(host);
	const otherUser = preset === presets.icloud ? ' (for IMAP, also try the part before the @)' : '';
	return preset?.appPasswordPlace
		? `${preset.name} needs an app password, not the account's own. Make one ${preset.appPasswordPlace}, and give the whole email address as User${otherUser}.`
		: 'Check User and Password in the credential. Many servers want the whole email address as User, and an app password where two-step sign-in is on.';
}

/** The error for a sign-in that the server turned down, with the fix that its reply points to. */
export function loginRefused(account: Account, serverReply: string): MailError {
	const { login, host, protocol } = account;
	const usesToken = login.type === 'oAuth2';
	// Some servers quote the command that they refuse.
	const response = withoutSecrets(serverReply, login.type === 'password' ? [login.password] : []);
	const advice =
		knownRefusals.find(([reply]) => reply.test(serverReply))?.[1] ??
		(usesToken ? tokenAdvice(account) : passwordAdvice(account));
	return new MailError(
		'LOGIN_REFUSED',
		`The ${protocol.toUpperCase()} server ${host} refused the ${usesToken ? 'access token' : 'sign-in'}`,
		{ advice, response },
	);
}

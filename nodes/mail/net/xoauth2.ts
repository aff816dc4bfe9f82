import { MailError } from '../errors';
import type { Login, Security } from './account';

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

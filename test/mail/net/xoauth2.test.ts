import { type ErrorCode, MailError } from '../../../nodes/mail/errors';
import type { Login } from '../../../nodes/mail/net/account';
import { withLogin, xoauth2Response } from '../../../nodes/mail/net/login';

const password: Login = { type: 'password', user: 'name', password: 'secret' };
const token: Login = {
	type: 'oAuth2',
	user: 'name',
	getAccessToken: async (refused) => (refused ? `after ${refused}` : 'first'),
};

test('the response holds the user and the bearer token', () => {
	expect(atob(xoauth2Response('a@b.test', 'T'))).toBe('user=a@b.test\x01auth=Bearer T\x01\x01');
});

test.each<[Login, ErrorCode, string[]]>([
	[token, 'LOGIN_REFUSED', ['first', 'after first']],
	[token, 'CONNECTION_LOST', ['first']],
	[password, 'LOGIN_REFUSED', ['secret']],
])('%j, failing with %s, tries %j', async (login, code, secrets) => {
	const attempt = jest.fn().mockRejectedValue(new MailError(code, 'No', { advice: '' }));
	await expect(withLogin({ login, security: 'tls' }, attempt)).rejects.toMatchObject({ code });
	expect(attempt.mock.calls.flat()).toEqual(secrets);
});

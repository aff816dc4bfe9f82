import { loginRefused } from '../../../nodes/mail/net/login';

const password = { type: 'password', user: 'name', password: 'hunter2' };
const token = { type: 'oAuth2', user: 'name' };
const refusal = (host: string, login: object, reply: string) =>
	loginRefused({ protocol: 'imap', host, login } as any, reply);

test.each([
	['outlook.office365.com', password, 'LOGIN failed.', 'OAuth2'],
	['imap-mail.outlook.com', password, 'LOGIN failed.', 'OAuth2'],
	[
		'a.test',
		password,
		'535 5.7.139 Authentication unsuccessful, basic authentication is disabled',
		'OAuth2',
	],
	[
		'a.test',
		token,
		'535 5.7.139 SmtpClientAuthentication is disabled for the Tenant',
		'Set-CasMailbox',
	],
	['a.test', token, 'User is authenticated but not connected.', 'passing fault'],
	['outlook.office365.com', token, 'AUTHENTICATE failed.', 'New-ServicePrincipal'],
	['a.test', password, '[ALERT] Application-specific password required', 'apppasswords'],
	['a.test', password, '534 5.7.14 Please log in via your web browser', 'in a browser'],
	['a.test', password, '[SYS/PERM] Your account is not enabled for POP access.', 'POP/IMAP'],
	['imap.gmail.com', password, 'Invalid credentials (Failure)', 'Gmail needs an app password'],
	['imap.gmail.com', token, 'Invalid credentials (Failure)', 'Google account'],
	['imap.mail.yahoo.com', password, 'Invalid credentials', 'Yahoo needs an app password'],
	['imap.mail.me.com', password, 'Authentication failed', 'iCloud needs an app password'],
	['a.test', password, '[PRIVACYREQUIRED] Plaintext authentication disallowed', 'Security'],
	['notoutlook.com', password, 'No', 'Check User and Password'],
])('%s with %j and "%s" names the fix', (host, login, reply, fix) => {
	expect(refusal(host, login, reply)).toMatchObject({
		code: 'LOGIN_REFUSED',
		response: reply,
		advice: expect.stringContaining(fix),
	});
});

test('a password that the server quotes is left out', () => {
	expect(refusal('a.test', password, 'Bad: PASS hunter2').response).toBe('Bad: PASS ***');
});

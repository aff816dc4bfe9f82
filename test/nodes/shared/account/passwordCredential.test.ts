import { generateKeyPairSync } from 'node:crypto';

import {
	builtInImapAccount,
	builtInSmtpAccount,
	mailboxAccount,
	smtpAccount,
} from '../../../../nodes/shared/account/readAccount';

const custom = { host: 'mail.example.test', user: ' name ', password: 'secret' };

describe('presets', () => {
	const address = ({ host, port, security }: any) => `${host} ${port} ${security}`;

	test.each([
		['gmail', 'imap.gmail.com', 'pop.gmail.com', 'smtp.gmail.com 465 tls'],
		[
			'microsoft365',
			'outlook.office365.com',
			'outlook.office365.com',
			'smtp.office365.com 587 starttls',
		],
		[
			'outlook',
			'outlook.office365.com',
			'outlook.office365.com',
			'smtp-mail.outlook.com 587 starttls',
		],
		['yahoo', 'imap.mail.yahoo.com', 'pop.mail.yahoo.com', 'smtp.mail.yahoo.com 465 tls'],
		['icloud', 'imap.mail.me.com', undefined, 'smtp.mail.me.com 587 starttls'],
		['fastmail', 'imap.fastmail.com', 'pop.fastmail.com', 'smtp.fastmail.com 465 tls'],
	])('%s wins over what is left in the custom fields', (provider, imap, pop3, smtp) => {
		const data = { ...custom, provider, port: 1, security: 'none' };
		expect(address(mailboxAccount(data, 'imap'))).toBe(`${imap} 993 tls`);
		expect(address(smtpAccount(data))).toBe(smtp);
		if (pop3) expect(address(mailboxAccount(data, 'pop3'))).toBe(`${pop3} 995 tls`);
		else expect(() => mailboxAccount(data, 'pop3')).toThrow('has no POP3 server');
	});

	test("a provider's sending rules follow its host", () => {
		const exchange = smtpAccount({ ...custom, host: 'SMTP.office365.com' });
		expect(exchange).toMatchObject({ ratePerMinute: 30, filesSentMail: true });
		expect(smtpAccount(custom).filesSentMail).toBeUndefined();
	});

	test.each(['smtp.zoho.com', 'smtppro.zoho.eu', 'smtp.zoho.com.au', 'smtp.zohocloud.ca'])(
		'%s files sent email itself',
		(host) => {
			expect(smtpAccount({ ...custom, host }).filesSentMail).toBe(true);
		},
	);
});

test.each([
	[' ', undefined],
	['https://N8N.example.test/', 'n8n.example.test'],
	['192.0.2.1', '[192.0.2.1]'],
	['[192.0.2.1]', '[192.0.2.1]'],
	['[IPv6:2001:db8::1]', '[IPv6:2001:db8::1]'],
])('the Client Name %j is %j', (clientName, name) => {
	expect(smtpAccount({ ...custom, clientName }).clientName).toBe(name);
});

test('a Client Name that is no host name is refused', () => {
	expect(() => smtpAccount({ ...custom, clientName: 'My Shop' })).toThrow('Client Name is not');
});

describe('Trusted Checker', () => {
	const checkerOf = (data: object) => mailboxAccount({ ...custom, ...data }, 'imap').trustedChecker;

	test.each([
		[{}, undefined],
		[{ provider: 'gmail' }, { names: ['mx.google.com'] }],
		[{ host: 'outlook.office365.com' }, { names: ['mx.microsoft.com', ''] }],
		[{ provider: 'fastmail' }, { names: ['*.messagingengine.com'], writesSeveral: true }],
		[{ host: 'imap.gmail.com', trustedChecker: 'a.test' }, { names: ['a.test'] }],
	])('of %j is %j', (data, checker) => {
		expect(checkerOf(data)).toEqual(checker);
	});

	test.each([
		[' MX.Example.test.; ', ['mx.example.test']],
		['mx1.a.test, mx2.a.test;*.b.test', ['mx1.a.test', 'mx2.a.test', '*.b.test']],
		[
			'Authentication-Results: mx.a.test 1;\n spf=pass smtp.mailfrom=b.test; dkim=none',
			['mx.a.test'],
		],
	])('takes %j', (trustedChecker, names) => {
		expect(checkerOf({ trustedChecker })).toEqual({ names });
	});

	test.each(['*', '*.com', ';', 'spf=pass; dkim=pass', 'a@b.test'])(
		'refuses %j',
		(trustedChecker) => {
			expect(() => checkerOf({ trustedChecker })).toThrow('Trusted Checker is not a server name');
		},
	);
});

describe('passwords', () => {
	const loginOf = (data: object) => mailboxAccount({ ...custom, ...data }, 'imap').login;

	test.each([{ provider: 'gmail' }, { host: 'imap.gmail.com' }])(
		'an app password loses its spaces with %j',
		(server) => {
			const login = loginOf({ ...server, password: 'abcd efgh\u00a0ijkl mnop ' });
			expect(login).toEqual({ type: 'password', user: 'name', password: 'abcdefghijklmnop' });
		},
	);

	test('any other password keeps them, but not the line break of a pasted line', () => {
		expect(loginOf({ password: ' two words \n' })).toMatchObject({ password: ' two words ' });
	});

	test.each([
		[{ user: '' }, 'User is empty'],
		[{ password: '' }, 'Password is empty'],
		[{ user: 'a\r\nDELE 1' }, 'User holds a line break'],
		[{ password: 'a\0b' }, 'Password holds a line break or another control character'],
	])('%j is refused', (data, message) => {
		expect(() => loginOf(data)).toThrow(message);
	});
});

test('POP before SMTP defaults to STARTTLS on port 110 of the same host, with the same CA', () => {
	const { login } = smtpAccount({ ...custom, login: 'popBeforeSmtp', caCertificate: 'CA' });
	expect(login).toMatchObject({
		pop3: { host: custom.host, port: 110, security: 'starttls', caCertificate: 'CA' },
	});
});

describe("n8n's own credentials", () => {
	test.each([
		[{ secure: true }, 'tls'],
		[{ secure: false }, 'none'],
	])('imap with %j is %s', (data, security) => {
		expect(builtInImapAccount({ ...custom, ...data }).security).toBe(security);
	});

	test.each([
		[{ secure: true, disableStartTls: true }, 'tls', false],
		[{ secure: false }, 'starttls', true],
		[{ secure: false, disableStartTls: true }, 'none', false],
	])('smtp with %j is %s', (data, security, starttlsOptional) => {
		expect(builtInSmtpAccount({ ...custom, ...data })).toMatchObject({
			security,
			starttlsOptional,
		});
	});

	test('smtp without user and password does not sign in, and keeps its client name', () => {
		const account = builtInSmtpAccount({ ...custom, user: '', password: '', hostName: 'n8n.test' });
		expect(account).toMatchObject({ login: { type: 'none' }, clientName: 'n8n.test' });
	});
});

describe('DKIM', () => {
	const rsa = generateKeyPairSync('rsa', { modulusLength: 1024 });
	const pem = (key: typeof rsa.privateKey, options: object = {}) =>
		key.export({ type: 'pkcs8', format: 'pem', ...options }).toString();
	const key = pem(rsa.privateKey);
	const fields = {
		dkim: true,
		dkimDomain: 'example.test',
		dkimSelector: 's1',
		dkimPrivateKey: key,
	};
	const dkimOf = (data: object) => smtpAccount({ ...custom, ...fields, ...data }).dkim;

	test.each(['', ' ', '\\n', '\r\n'])('a key with %j for its line breaks is restored', (joint) => {
		expect(dkimOf({ dkimPrivateKey: key.replaceAll('\n', joint) })?.privateKey).toBe(key);
	});

	test('takes the names as a DNS console shows them', () => {
		const dkim = dkimOf({
			dkimDomain: '@Example.test.',
			dkimSelector: 's1._domainkey.example.test',
		});
		expect(dkim).toMatchObject({ domain: 'example.test', selector: 's1' });
	});

	test.each([
		['a cut key', { dkimPrivateKey: key.slice(0, 100) + key.slice(200) }],
		['a public key', { dkimPrivateKey: pem(rsa.publicKey, { type: 'spki' }) }],
		[
			'a locked key',
			{ dkimPrivateKey: pem(rsa.privateKey, { cipher: 'aes-128-cbc', passphrase: 'p' }) },
		],
		['a key that is not RSA', { dkimPrivateKey: pem(generateKeyPairSync('ed25519').privateKey) }],
		['a selector with a second tag', { dkimSelector: 's1; l=0' }],
		['no domain', { dkimDomain: '' }],
	])('refuses %s', (_, data) => {
		expect(() => dkimOf(data)).toThrow(/^The credential's DKIM /);
	});
});

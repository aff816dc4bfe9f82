import { readServerAddress } from '../../../../nodes/shared/account/credentialData';

const read = (host: unknown, port: unknown = 993, security = 'tls') =>
	readServerAddress({ host, port, security }, 993);

test.each([
	[' Mail.Example.TEST\n', 'mail.example.test', 993],
	['\u00a0mail.example.test\u200b', 'mail.example.test', 993],
	['mail.example.test.', 'mail.example.test', 993],
	['imaps://mail.example.test/', 'mail.example.test', 993],
	['https://mail.example.test', 'mail.example.test', 993],
	['ssl://mail.example.test:1993', 'mail.example.test', 1993],
	['mail.example.test : 1993', 'mail.example.test', 1993],
	['ｍａｉｌ．example.test：１９９３', 'mail.example.test', 1993],
	['bücher.test', 'xn--bcher-kva.test', 993],
	['mail_server', 'mail_server', 993],
	['127.0.0.1:1993', '127.0.0.1', 1993],
	['::1', '::1', 993],
	['[::1]:1993', '::1', 1993],
])('%j is %s, port %i', (typed, host, port) => {
	expect(read(typed)).toEqual({ host, port, security: 'tls' });
});

test('a port may be text, and may stand in both fields', () => {
	expect(read('a.test', ' 143 ').port).toBe(143);
	expect(read('a.test:143', 143).port).toBe(143);
});

test('a scheme without TLS does not turn TLS off', () => {
	expect(read('imap://a.test').security).toBe('tls');
});

test.each([
	[['', 993], 'Host is empty'],
	[['a.test b.test', 993], 'not a host name'],
	[['a.test,b.test', 993], 'not a host name'],
	[['name@a.test', 993], 'not a host name'],
	[['a.test/INBOX', 993], 'not a host name'],
	[['a.test\r\nQUIT', 993], 'line break'],
	[['a.test:1993', 143], 'names port 1993, but Port is 143'],
	[['a.test:70000', 993], 'not a port number'],
	[['a.test', 0], 'not a port number'],
	[['a.test', 99.5], 'not a port number'],
	[['a.test', 993, 'ssl3'], 'Security is not known'],
	[['imaps://a.test', 993, 'none'], 'Security is not TLS'],
] as Array<[Parameters<typeof read>, string]>)('%j is refused: %s', (typed, message) => {
	expect(() => read(...typed)).toThrow(message);
});

test('the password in a pasted URL stays out of the error', () => {
	expect(() => read('imaps://name:hunter2@a.test')).toThrow(
		/^The credential's Host is not a host name$/,
	);
});

import type { MailboxAccount } from '../../../nodes/mail/net/account';
import { type Dovecot, type DovecotUser, startDovecot } from '../../support/dovecot';
import { pop3MailboxSuite } from '../../support/pop3Server/mailboxSuite';
import { download, mailNumber, open } from '../../support/pop3Server/testing';

let dovecot: Dovecot;
beforeAll(async () => {
	dovecot = await startDovecot();
});
afterAll(() => dovecot?.close());

function accountOf(user: DovecotUser, security: 'tls' | 'starttls'): MailboxAccount {
	return {
		protocol: 'pop3',
		host: '127.0.0.1',
		port: security === 'tls' ? dovecot.ports.pop3s : dovecot.ports.pop3,
		security,
		caCertificate: dovecot.ca,
		login: { type: 'password', user: user.address, password: user.password },
	};
}

describe.each(['tls', 'starttls'] as const)('Dovecot with %s', (security) => {
	pop3MailboxSuite(async (mails) => {
		const user = dovecot.user();
		user.write(mails);
		return accountOf(user, security);
	});
});

test('reading over POP3 leaves the mail unread for IMAP', async () => {
	const user = dovecot.user();
	user.write([mailNumber(1)]);
	const mailbox = await open(accountOf(user, 'tls'));
	expect(await download(mailbox)).toHaveLength(1);
	await mailbox.close();
	expect([...(await user.messages())[0].flags]).not.toContain('\\Seen');
});

test('signs in with XOAUTH2', async () => {
	const user = dovecot.user();
	user.write([mailNumber(1)]);
	const getAccessToken = async () => user.password;
	const mailbox = await open({
		...accountOf(user, 'tls'),
		login: { type: 'oAuth2', user: user.address, getAccessToken },
	});
	expect(await mailbox.search()).toHaveLength(1);
});

test('keeps the read marks on a server where RSET would clear them', async () => {
	await dovecot.restart('pop3_enable_last = yes');
	const user = dovecot.user();
	user.write([mailNumber(1), mailNumber(2)], { flags: ['\\Seen'] });
	const mailbox = await open(accountOf(user, 'tls'));
	await download(mailbox, (await mailbox.search()).slice(0, 1));
	await mailbox.close();
	expect((await user.messages()).map(({ flags }) => flags)).toEqual([['\\Seen'], ['\\Seen']]);
});

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import type { Mailbox } from '../../../nodes/mail/mailbox/mailbox';
import { openMailbox } from '../../support/openMailbox';
import { type Dovecot, type DovecotUser, startDovecot } from '../../support/dovecot';
import { sampleMail } from '../../support/sampleMail';

const WITH_ACL = 'mail_plugins = acl\nplugin {\nacl = vfile\n}';
const FOREVER = 3_600_000;

let dovecot: Dovecot;
let mailbox: Mailbox;

beforeAll(async () => {
	dovecot = await startDovecot(WITH_ACL);
});
afterEach(() => mailbox?.abort());
afterAll(() => dovecot?.close());

async function open(user: DovecotUser, folder = 'INBOX') {
	const { host, port, password, caCertificate } = user.credential('imap');
	const login = { type: 'password', user: user.address, password } as const;
	const account = { protocol: 'imap', host, port, security: 'tls', caCertificate, login } as const;
	mailbox = await openMailbox(account, folder, {});
}

test('wakes for mail that comes in IDLE, and for mail that came just before', async () => {
	const user = dovecot.user();
	await open(user);
	for (const uid of [1, 2, 3, 4]) {
		if (uid % 2) await user.deliver(sampleMail('before'));
		const waiting = mailbox.waitForMail(FOREVER);
		if (uid % 2 === 0) await user.deliver(sampleMail('during'));
		await waiting;
		expect(await mailbox.search({ afterUid: uid - 1 })).toEqual([String(uid)]);
		expect(await mailbox.search({ afterUid: uid })).toEqual([]);
	}
});

test('takes repeated keys, dates and non-ASCII text in a search', async () => {
	const user = dovecot.user();
	user.write(['Alice', 'Bertram'].map((name) => sampleMail(name, { text: `Grüße ${name}` })));
	await open(user);
	await user.imap(async (client) => {
		await client.mailboxOpen('INBOX');
		await client.messageFlagsAdd('1:2', ['One', 'Two']);
	});
	const query = { withFlags: ['One', 'Two'], withoutFlags: ['X', 'Y', 'seen'], since: new Date() };
	expect(await mailbox.search({ ...query, body: 'üße Bertram', status: 'recent' })).toEqual(['2']);
});

test.each(['delete', 'rename'])('a %s of the open folder ends the session', async (change) => {
	const user = dovecot.user();
	user.write([sampleMail('old')], { folder: 'Work' });
	await open(user, 'Work');
	await mailbox.search();
	await user.imap<unknown>((client) =>
		change === 'delete' ? client.mailboxDelete('Work') : client.mailboxRename('Work', 'Old'),
	);
	await user.createFolder('Work');
	await expect(mailbox.search()).rejects.toMatchObject({ code: 'FOLDER_CHANGED' });
	expect(mailbox.usable).toBe(false);
});

test.each([
	['lr', 'FOLDER_READ_ONLY'],
	['lrws', 'FOLDER_READ_ONLY'],
	['lrwst', 'COMMAND_REFUSED'],
])('with the rights %s, deleting and moving fail with %s', async (rights, code) => {
	const user = dovecot.user();
	user.write([sampleMail('kept')], { folder: 'Shared' });
	await writeFile(join(user.maildir('Shared'), 'dovecot-acl'), `owner ${rights}\n`);
	await open(user, 'Shared');
	for (const action of [{ type: 'move', folder: 'INBOX' }, { type: 'delete' }] as const) {
		await expect(mailbox.apply(action, ['1'])).rejects.toMatchObject({ code });
	}
	expect(await user.subjects('Shared')).toEqual(['kept']);
});

test('moves the rest when another program has just removed one of the mails', async () => {
	const user = dovecot.user();
	user.write(['a', 'b', 'c'].map((name) => sampleMail(name)));
	await user.createFolder('Done');
	await open(user);
	const move = { type: 'move', folder: 'Done' } as const;
	await mailbox.checkAction(move);
	await user.imap(async (client) => {
		await client.mailboxOpen('INBOX');
		await client.messageDelete('2', { uid: true });
	});

	const relocation = await mailbox.apply(move, ['1', '2', '3']);

	expect(await mailbox.search()).toEqual([]);
	expect([...relocation!.uids.keys()]).toEqual(['1', '3']);
});

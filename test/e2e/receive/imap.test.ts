import { largeMail, sampleMail } from '../../support/sampleMail';
import { dovecot, n8n, nodesFor, subjects, userWith } from './setup';

const path = (value: string) => ({ __rl: true, mode: 'path', value });

async function mailbox(mails: Buffer[] = []) {
	const user = userWith(mails);
	const node = await nodesFor('imap', user.credential('imap'));
	const flags = async () => (await user.messages()).map((message) => message.flags);
	return { user, flags, get: (parameters?: object) => n8n.run([node(parameters)]) };
}

test('finds mail by status, flags, body, header and size, and sets no flag', async () => {
	const { user, flags, get } = await mailbox();
	user.write([sampleMail('read', { text: 'order 1042' })], { flags: ['\\Seen', '\\Flagged'] });
	user.write([sampleMail('answered', { headers: { 'X-Ticket': 'T-47' } })], {
		flags: ['\\Answered'],
	});
	// Takes \Recent from the mail so far.
	await user.imap((client) => client.mailboxOpen('INBOX'));
	user.write([largeMail('new')]);
	for (const [filters, found] of [
		[{ status: 'recent' }, ['new']],
		[{ status: 'read' }, ['read']],
		[{ status: 'unread' }, ['answered', 'new']],
		[{ withFlags: 'flagged, Seen' }, ['read']],
		[{ withoutFlags: 'Answered' }, ['read', 'new']],
		[{ body: 'order 1042' }, ['read']],
		[{ headers: { header: [{ name: 'X-Ticket', value: 't-4' }] } }, ['answered']],
		[{ minSizeKb: 1 }, ['new']],
		[{ maxSizeKb: 1 }, ['read', 'answered']],
	]) {
		expect([filters, subjects(await get({ filters }))]).toEqual([filters, found]);
	}
	expect(await flags()).toEqual([['\\Flagged', '\\Seen'], ['\\Answered'], []]);
	const gmail = await get({ filters: { gmailSearch: 'has:attachment' } });
	expect(gmail.error.context.code).toBe('NOT_SUPPORTED');
});

test('marks read, unread and deleted, and each limited run advances', async () => {
	const { flags, get } = await mailbox([sampleMail('a'), sampleMail('b')]);
	const headers = await get({ afterReceive: 'markRead', options: { headersOnly: true } });
	expect(headers.json()).toMatchObject([{ subject: 'a', message: '' }, { subject: 'b' }]);
	expect(await flags()).toEqual([['\\Seen'], ['\\Seen']]);
	await get({ afterReceive: 'markUnread', limit: 1 });
	expect(await flags()).toEqual([[], ['\\Seen']]);
	expect(subjects(await get({ afterReceive: 'markDeleted', limit: 1 }))).toEqual(['a']);
	expect(subjects(await get({ afterReceive: 'markDeleted', limit: 1 }))).toEqual(['b']);
	expect(await flags()).toEqual([['\\Deleted'], ['\\Deleted', '\\Seen']]);
});

test('a moved mail keeps its ID and says where it is, and flagged mail stays', async () => {
	const { user, get } = await mailbox();
	user.write([largeMail('large'), sampleMail('a')], { folder: 'In' });
	await user.createFolder('Erledigt ✓');
	const source = { folder: path('In'), options: { maxMessageKb: 1 } };
	const [, { id }] = (await get(source)).json();

	const nowhere = await get({ ...source, afterReceive: 'move', moveTo: path('Missing') });
	expect(nowhere.error.context.code).toBe('FOLDER_NOT_FOUND');
	const moved = await get({ ...source, afterReceive: 'move', moveTo: path('Erledigt ✓') });
	expect(moved.json()).toMatchObject([
		{ subject: 'large', uid: '1', folder: 'In' },
		{ id, uid: '1', folder: 'Erledigt ✓', uidValidity: await user.uidValidity('Erledigt ✓') },
	]);
	expect([await user.subjects('In'), await user.subjects('Erledigt ✓')]).toEqual([
		['large'],
		['a'],
	]);
});

test('deleting expunges no mail that someone else has marked', async () => {
	const { user, get } = await mailbox([sampleMail('ours')]);
	user.write([sampleMail('theirs')], { flags: ['\\Deleted'] });
	await get({ afterReceive: 'delete', filters: { subject: 'ours' } });
	expect(await user.subjects()).toEqual(['theirs']);
});

test("works with n8n's own IMAP credential", async () => {
	const { address, password } = userWith([sampleMail('a')]);
	const credential = await n8n.createCredential('imap', {
		user: address,
		password,
		host: '127.0.0.1',
		port: dovecot.ports.imaps,
		secure: true,
		allowUnauthorizedCerts: true,
	});
	const parameters = { authentication: 'builtIn' };
	const run = await n8n.run([{ type: 'mailroom', credentials: [credential], parameters }]);
	expect(subjects(run)).toEqual(['a']);
});

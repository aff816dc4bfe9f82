import { readdirSync } from 'node:fs';

import { type Dovecot, type DovecotUser, quotaSettings, startDovecot } from '../../support/dovecot';
import { binary } from '../../support/n8n';
import { startProxy, type TcpProxy } from '../../support/proxy';
import { sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { rows, useN8n } from '../send/setup';

const WITH_QUOTA = `
	${quotaSettings('100M')}
	plugin {
		quota_max_mail_size = 500k
	}
`;

const lab = useN8n();
let dovecot: Dovecot;
let proxy: TcpProxy;
let user: DovecotUser;
let imap: Awaited<ReturnType<typeof lab.n8n.createCredential>>;

beforeAll(async () => void (dovecot = await startDovecot(WITH_QUOTA)));
afterAll(() => dovecot?.close());
beforeEach(async () => {
	user = dovecot.user();
	proxy = await startProxy(dovecot.ports.imaps, { roundTripMs: 100 });
	const data = user.credential('imap', { port: proxy.port });
	imap = await lab.n8n.createCredential('mailroomImapApi', data);
});
afterEach(() => proxy.close());

const numbered = (count: number) => Array.from({ length: count }, (_, n) => `m${n}`);
const path = (value: string) => ({ __rl: true, mode: 'path', value });
const file = (raw: Buffer) => ({ json: {}, binary: { data: binary(raw, 'mail.eml') } });
const node = (operation: string, parameters = {}, settings = {}) => ({
	type: 'mailroom',
	name: operation,
	credentials: [imap],
	parameters: { authentication: 'imap', operation, ...parameters },
	...settings,
});

/** Breaks the link once, while replies to stored emails are still on their way. */
async function breakWhenStoring(folder: string) {
	const count = () =>
		['cur', 'new'].flatMap((part) => readdirSync(`${user.maildir(folder)}/${part}`)).length;
	await waitFor(() => count() > 0, { intervalMs: 2 });
	proxy.reset();
}

test('Append gives each item its UID or its refusal, whatever the sizes', async () => {
	const sizes = [10, 5000, 600_000, 100_000, 2_000_000, 10];
	const mails = numbered(60).map((name, n) =>
		sampleMail(name, { text: 'Some text\r\n'.repeat((sizes[n] ?? 6000) / 10) }),
	);
	const append = node('append', {}, { onError: 'continueErrorOutput' });
	const run = await lab.n8n.run([append], mails.map(file));

	const stored = await user.messages();
	const fitting = mails.filter(({ length }) => length < 500_000);
	expect(stored.map(({ source }) => String(source))).toEqual(fitting.map(String));
	expect(run.json().map(({ uid }) => uid)).toEqual(stored.map(({ uid }) => String(uid)));
	expect(run.items('append', 1)).toMatchObject(
		[2, 4].map((item) => ({
			json: { details: { code: 'COMMAND_REFUSED' } },
			pairedItem: { item },
		})),
	);
	expect(proxy.connections).toBe(1);
});

test('Append stores each email once, in order, over a link that breaks', async () => {
	await user.createFolder('Work');
	const names = numbered(100);
	const items = names.map((name) => file(sampleMail(name)));
	const [run] = await Promise.all([
		lab.n8n.run([node('append', { folder: path('Work') })], items),
		breakWhenStoring('Work'),
	]);
	const stored = await user.messages('Work');
	expect(stored.map(({ subject }) => subject)).toEqual(names);
	expect(run.json().map(({ uid }) => uid)).toEqual(stored.map(({ uid }) => String(uid)));
	expect(proxy.connections).toBeGreaterThan(1);
});

test.each(['Sent', 'Drafts'])('%s gets each email once over a link that breaks', async (folder) => {
	await user.createFolder(folder);
	const { server, send, credential } = await lab.smtp();
	const names = numbered(100);
	const saving = send({ saveTo: folder.toLowerCase() }, { credentials: [credential, imap] });
	const [run] = await Promise.all([
		lab.n8n.run([saving], rows(...names)),
		breakWhenStoring(folder),
	]);

	const isDraft = folder === 'Drafts';
	expect(run.json().map(({ status, warnings }) => warnings ?? status)).toEqual(
		names.map(() => (isDraft ? 'draft' : 'sent')),
	);
	const subjects = await user.subjects(folder);
	// Emails are sent over several connections, and their copies follow in that order.
	expect(isDraft ? subjects : subjects.sort()).toEqual(isDraft ? names : [...names].sort());
	expect(server.mails).toHaveLength(isDraft ? 0 : 100);
	expect(proxy.connections).toBeGreaterThan(1);
});

test('30 folders are created, renamed, counted and deleted, each with its own result', async () => {
	const names = numbered(30).map((name) => `Büro.${name}`);
	const folder = path('={{ $json.folder }}');
	const on = (operation: string, parameters = {}) =>
		node(operation, { resource: 'folder', folder, ...parameters });
	const items = names.map((name) => ({ json: { folder: name } }));
	const made = await lab.n8n.run(
		[on('create', { path: folder.value }), on('rename', { newPath: '={{ $json.folder }} old' })],
		items,
	);
	const renamed = names.map((name) => `${name} old`);
	expect(made.json()).toEqual(
		names.map((name, n) => ({ folder: renamed[n], previousFolder: name })),
	);
	const listed = await user.imap((client) => client.list());
	const subscribed = listed.filter((one) => one.subscribed).map((one) => one.path);
	expect(subscribed.sort()).toEqual([...renamed, 'INBOX'].sort());

	for (const [n, name] of renamed.entries()) {
		await user.imap(async (client) => {
			for (let count = 0; count < n % 3; count++) await client.append(name, sampleMail('kept'));
		});
	}
	const run = await lab.n8n.run(
		[on('status'), on('quota'), on('delete', { deleteEmails: true })],
		made.json().map((json) => ({ json })),
	);
	const counts = renamed.map((name, n) => ({ folder: name, emails: n % 3 }));
	expect(run.json('status')).toMatchObject(counts);
	expect(run.json('quota')).toMatchObject(renamed.map(() => ({ limitBytes: 100 * 2 ** 20 })));
	expect(run.json('delete')).toMatchObject(counts);
	expect(await user.folders()).toEqual(['INBOX']);
	expect(proxy.connections).toBe(1);
});

test('Get Many with a filter for each item signs in once', async () => {
	const names = numbered(5);
	user.write(names.map((name) => sampleMail(name)));
	const read = node('getMany', { filters: { subject: '={{ $json.subject }}' } });
	const run = await lab.n8n.run([read], rows(...names));
	expect(run.json().map(({ subject }) => subject)).toEqual(names);
	expect(proxy.connections).toBe(1);
});

test('Get Thread finds the answer to each of 100 emails', async () => {
	const names = numbered(100);
	const answer = (name: string) =>
		sampleMail(`re ${name}`, { headers: { References: `<${name}@example.com>` } });
	user.write(names.map((name) => sampleMail(name)));
	user.write(names.map(answer), { folder: 'Sent' });
	const run = await lab.n8n.run([node('getMany', { returnAll: true }), node('getThread')]);
	expect(run.json().map(({ subject }) => subject)).toEqual(
		names.flatMap((name) => [name, `re ${name}`]),
	);
});

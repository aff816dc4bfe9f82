import { readFileSync } from 'node:fs';

import type { DovecotUser } from '../../support/dovecot';
import { startN8n } from '../../support/n8n';
import { exampleFile, withCredentials } from '../../support/n8n/examples';
import { sampleMail } from '../../support/sampleMail';
import { startPostgres } from '../../support/services/postgres';
import { waitFor } from '../../support/waitFor';
import { importArchive } from './importArchive';
import { PATIENT, useLab } from './setup';

const lab = useLab(() => startN8n({ editor: true }));
let postgres: Awaited<ReturnType<typeof startPostgres>>;
let sales: DovecotUser;
let orders: DovecotUser;

const ALL_BYTES = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
const SQL_TEXT = `'); DROP TABLE messages; -- $1 $$ \\u0000 "{{ 1 + 1 }}", \\`;

async function select(sql: string): Promise<any[]> {
	return JSON.parse(await postgres.query(`SELECT coalesce(json_agg(t), '[]') FROM (${sql}) t`));
}

const count = async (from: string) => Number(await postgres.query(`SELECT count(*) FROM ${from}`));
const onServer = async () => [...(await sales.subjects()), ...(await orders.subjects())];
const drained = (left = 0) => waitFor(async () => (await onServer()).length === left, PATIENT);

/** Makes each such write to a table wait, until the returned function is called. */
async function hold(write: string) {
	await postgres.query(`
		INSERT INTO closed VALUES (true);
		CREATE TRIGGER held BEFORE ${write} EXECUTE FUNCTION wait_until_open()`);
	return () =>
		postgres
			.query('DELETE FROM closed')
			.then(() => postgres.query(`DROP TRIGGER held ON ${write.split(' ').at(-1)}`));
}

beforeAll(async () => {
	postgres = await startPostgres();
	await postgres.query(readFileSync(exampleFile('postgres-archive.sql'), 'utf8'));
	await postgres.query(`
		CREATE TABLE closed (yes boolean);
		CREATE FUNCTION wait_until_open() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			WHILE EXISTS (SELECT FROM closed) LOOP PERFORM pg_sleep(0.1); END LOOP;
			RETURN NULL;
		END $$`);
	const database = await lab.n8n.createCredential('postgres', postgres.connection);
	const first = await lab.mailbox('pop3', 'Sales mailbox');
	const second = await lab.mailbox('pop3', 'Orders mailbox');
	[sales, orders] = [first.user, second.user];
	for (const workflow of await importArchive(lab.n8n)) {
		await workflow.edit((imported) => {
			const credentials = [database, first.credential, second.credential];
			imported.nodes = withCredentials({ name: '', ...imported }, credentials).nodes;
		});
		await workflow.publish();
	}
});
beforeEach(() => postgres.query('TRUNCATE messages CASCADE'));
afterAll(() => postgres?.close());

test.each([
	['in the transaction', 'INSERT ON attachments', false],
	['between the commit and the handler’s end', 'UPDATE ON messages', true],
])('kill -9 %s leaves each email in the tables once', async (_when, write, committed) => {
	const release = await hold(write);
	const files = [{ name: 'a.bin', content: ALL_BYTES }];
	const mails = Array.from({ length: 25 }, (_, n) => sampleMail(`Mail ${n}`, { files }));
	sales.write(mails);
	orders.write(mails);
	const waiting = "pg_stat_activity WHERE wait_event = 'PgSleep'";
	await waitFor(async () => (await count(waiting)) === 2, PATIENT);

	await lab.n8n.kill();

	await postgres.query(`SELECT pg_terminate_backend(pid, 60000) FROM ${waiting}`);
	await release();
	const stored = await count("messages WHERE status = 'NEW'");
	expect(stored > 0).toBe(committed);
	expect(await count('recipients')).toBe(stored);
	expect(await onServer()).toHaveLength(50);
	// For one account, as if the kill had come just after the handler's end.
	await postgres.query("UPDATE messages SET status = 'LOADED' WHERE account = 'orders'");

	await lab.n8n.start({ N8N_DISABLE_UI: 'true' });

	await drained();
	expect(
		await select(`
			SELECT account, status, count(*), count(DISTINCT subject) AS subjects
			FROM messages GROUP BY 1, 2 ORDER BY 1`),
	).toEqual([
		{ account: 'orders', status: 'LOADED', count: 25, subjects: 25 },
		{ account: 'sales', status: 'LOADED', count: 25, subjects: 25 },
	]);
	for (const table of ['recipients', 'body_parts', 'attachments']) {
		expect(await count(table)).toBe(50);
	}
});

test('stores awkward email whole, and leaves on the server what it cannot read', async () => {
	const awkward = sampleMail(SQL_TEXT, {
		headers: { 'Message-ID': null, Cc: `"O'Neil, Büro" <o'neil@example.com>, b@example.com` },
		files: [
			{ name: "it's, all.bin", content: ALL_BYTES },
			{ name: 'empty.txt', content: '' },
		],
		text: SQL_TEXT,
	});
	const encoded = (charset: string, bytes: Buffer) => ({
		headers: {
			'Content-Type': `text/plain; charset=${charset}`,
			'Content-Transfer-Encoding': 'base64',
		},
		text: bytes.toString('base64'),
	});
	sales.write([
		sampleMail('Large', { text: 'A line of text.\r\n'.repeat(1_600_000) }),
		awkward,
		'Subject: Bare\r\n\r\n',
		sampleMail('NUL', encoded('utf-8', Buffer.from('a\0b'))),
		sampleMail('Broken UTF-16', encoded('utf-16le', Buffer.from('a\ud83db', 'utf16le'))),
		sampleMail('Year 10000', { headers: { Date: '31 Dec 9999 23:59:59 -1200' } }),
	]);

	await drained(1);

	expect(await onServer()).toEqual(['Large']);
	expect(await select('SELECT subject, status FROM messages ORDER BY archived_at')).toEqual([
		{ subject: SQL_TEXT, status: 'LOADED' },
		{ subject: 'Bare', status: expect.stringMatching(/^ERROR: The message has no sender/) },
		...['NUL', 'Broken UTF-16', 'Year 10000'].map((subject) => ({
			subject,
			status: 'LOADED',
		})),
	]);
	const ofFirst = (columns: string, table: string) =>
		select(`
			SELECT ${columns} FROM ${table}
			WHERE message = (SELECT id FROM messages ORDER BY archived_at LIMIT 1) ORDER BY position`);
	expect(await ofFirst('field, name, address', 'recipients')).toEqual([
		{ field: 'to', name: '', address: 'inbox@example.com' },
		{ field: 'cc', name: "O'Neil, Büro", address: "o'neil@example.com" },
		{ field: 'cc', name: '', address: 'b@example.com' },
	]);
	expect(await ofFirst('content', 'body_parts')).toEqual([{ content: SQL_TEXT }]);
	expect(await ofFirst('file_name, content', 'attachments')).toEqual([
		{ file_name: "it's, all.bin", content: `\\x${ALL_BYTES.toString('hex')}` },
		{ file_name: 'empty.txt', content: '\\x' },
	]);
	expect(await select('SELECT message_id, raw FROM messages ORDER BY archived_at LIMIT 1')).toEqual(
		[{ message_id: null, raw: `\\x${awkward.toString('hex')}` }],
	);
	expect(await count("body_parts WHERE content = 'a\uFFFDb'")).toBe(1);
});

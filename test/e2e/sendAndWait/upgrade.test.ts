import { type N8n, startN8n } from '../../support/n8n';
import { sql } from '../../support/n8n/sql';
import { parsed, pressButton, replyTo } from '../../support/replyTo';
import { waitFor } from '../../support/waitFor';
import { people, useDesk } from './desk';
import format1 from './format1.json';

let n8n: N8n;
beforeAll(async () => void (n8n = await startN8n()));
afterAll(() => n8n?.close());
const startDesk = useDesk();

const DAY_MS = 86_400_000;
const periodAt = (time: number) => Math.floor(time / (30 * DAY_MS));

test('the waits, buttons and keys of 0.3.0 go on after the upgrade', async () => {
	const { credentials, imap, smtp, emailTo, finished } = await startDesk(n8n);
	// Only the credentials' IDs and the times change: the requests went a day ago, so a reminder is due.
	const sentAt = Date.now() - DAY_MS - 60_000;
	const text = format1.credentials
		.reduce((json, { id }, at) => json.replaceAll(id, credentials[at].id), JSON.stringify(format1))
		.replace(/\b1799\d{9}\b/g, (time) => String(Number(time) - format1.writtenAt + sentAt))
		.replaceAll(`keys2/${periodAt(format1.writtenAt)}/`, `keys2/${periodAt(sentAt)}/`);
	const { workflows, tables, emails } = JSON.parse(text) as typeof format1;
	const [approval] = [
		await n8n.importWorkflow(workflows[0]),
		await n8n.importWorkflow(workflows[1]),
	];
	await n8n.stop();
	for (const [table, rows] of Object.entries(tables)) {
		const columns = Object.keys(rows[0]);
		const statement = `INSERT INTO ${table} (${columns}) VALUES (${columns.map(() => '?')})`;
		await sql(n8n, statement, rows.map(Object.values));
	}
	imap.addMail(pressButton(emails.ben, 'Decline'));
	imap.addMail(replyTo(emails.cleo, 'Yes'));
	imap.addMail(`${pressButton(emails.dan, 'Approve')}if Ben agrees\r\n`);

	await n8n.start();
	imap.addMail(pressButton(await emailTo('dan'), 'Approve'));
	imap.addMail(replyTo(await emailTo('eve'), 'Fine'));

	const outcomes = ['approved', 'declined', 'approved', 'approved'].map((outcome) => ({ outcome }));
	const run = await finished('1');
	expect(run.json()).toMatchObject(outcomes);
	expect(run.json()[0].reply.from).toBe('anna@example.test');
	expect(parsed(await emailTo('dan')).detail!.text).toMatch(/^Your reply could not be read/);
	expect(parsed(await emailTo('eve')).detail!.text).toMatch(/^This is a reminder/);
	expect((await finished('2')).json()).toMatchObject([{ outcome: 'replied', answer: 'Fine' }]);

	const sent = smtp.mails.length;
	expect((await finished(await approval.start())).json()).toMatchObject(outcomes);
	expect(smtp.mails).toHaveLength(sent);
	expect(await sql(n8n, "SELECT * FROM processed_data WHERE context LIKE '%wait1/%/%'")).toEqual(
		[],
	);
});

test.each(['running', 'crashed'])(
	'an execution that a kill left %s on waking goes on',
	async (status) => {
		const { ask, imap, emailTo, asleep, finished } = await startDesk(n8n);
		const { id } = await asleep(await (await n8n.createWorkflow([ask()])).start(people('anna')));
		await n8n.kill();
		// What the keeper and n8n write when they wake it.
		await sql(n8n, 'UPDATE execution_entity SET status = ?, waitTill = NULL WHERE id = ?', [
			[status, id],
		]);
		await sql(
			n8n,
			`UPDATE processed_data SET value = json_set(value, '$.lookedAt', 0) WHERE context LIKE '%wait2/open/%'`,
		);
		imap.addMail(replyTo(await emailTo('anna'), 'Fine'));

		await n8n.start();

		await waitFor(async () => (await n8n.executions.get(id)).status === 'success', {
			intervalMs: 500,
		});
		expect((await finished(id)).json()).toMatchObject([{ answer: 'Fine' }]);
	},
);

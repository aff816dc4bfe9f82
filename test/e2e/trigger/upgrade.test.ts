import { chownSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { type Dovecot, type DovecotUser, startDovecot } from '../../support/dovecot';
import { type N8n, startN8n } from '../../support/n8n';
import { sql } from '../../support/n8n/sql';
import { sampleMail } from '../../support/sampleMail';
import { serviceAccount } from '../../support/services/serviceAccount';
import { type SmtpServer, startSmtpServer } from '../../support/smtpServer';
import { eventually, folder, PROTOCOLS, watch } from './rig';
import { ADDRESSES, answeringWorkflow } from './upgradeStage';

/**
 * The rows that 0.2.0 (commit 2b485e9) wrote to n8n 2.41.1's database for `answeringWorkflow`, and
 * Dovecot's files at that time. Two emails were there before the start, `done` was finished, `bad
 * given up` failed twice, and Dovecot stopped while `bad retrying` failed once and `owed` succeeded.
 */
const fixture = JSON.parse(readFileSync(join(__dirname, 'format1.json'), 'utf8'));

let n8n: N8n, dovecot: Dovecot, smtp: SmtpServer;

beforeAll(async () => {
	[n8n, dovecot, smtp] = await Promise.all([
		startN8n(),
		startDovecot(),
		startSmtpServer({ security: 'tls' }),
	]);
});
afterAll(() => Promise.all([n8n?.close(), dovecot?.close(), smtp?.stop()]));

/** Keys expire, and their rows are named after the 30-day period in which they were written. */
const inThisPeriod = (row: string) =>
	row.replace(/^sent1\/\d+/, `sent1/${Math.floor(Date.now() / (30 * 86_400_000))}`);

function restore(user: DovecotUser, maildir: Record<string, string>) {
	user.write([]);
	for (const [name, content] of Object.entries(maildir)) {
		const path = join(user.maildir(), name);
		writeFileSync(path, content, 'latin1');
		chownSync(path, serviceAccount.ids.uid, serviceAccount.ids.gid);
	}
}

test.each(PROTOCOLS)(
	'%s: after 0.2.0, nothing replays, is lost or is sent again',
	async (protocol) => {
		const { maildir, rows } = fixture[protocol];
		const user = dovecot.user(ADDRESSES[protocol]);
		restore(user, maildir);
		if (protocol === 'imap') await user.createFolder('Done');
		await user.deliver(sampleMail('done', { text: 'Its key is used' }));
		await user.deliver(sampleMail('while upgrading'));
		const run = await answeringWorkflow(n8n, protocol, user.credential(protocol), smtp.credential);
		const { nodes } = await n8n.rest.get(`workflows/${run.workflow.id}`);
		const values = nodes.flatMap(({ id, name }) =>
			Object.entries(rows[name] ?? {}).map(([row, value]) => [
				run.workflow.id,
				`n:${id}/${inThisPeriod(row)}`,
				value,
			]),
		);
		await sql(
			n8n,
			'INSERT INTO processed_data (workflowId, context, value) VALUES (?, ?, ?)',
			values,
		);
		run.control.fails = () => false;
		const sentBefore = smtp.mails.length;

		await run.workflow.publish();

		await eventually(async () =>
			expect(await user.subjects()).toEqual(['old 1', 'old 2', 'bad given up']),
		);
		expect(run.seen.map(({ subject, attempt }) => `${subject} #${attempt}`).sort()).toEqual([
			'bad retrying #2',
			'done #1',
			'while upgrading #1',
		]);
		if (protocol === 'imap') expect(await user.subjects('Done')).toContain('owed');
		const sent = smtp.mails
			.slice(sentBefore)
			.map(({ raw }) => /^Subject: (.*)/m.exec(String(raw))![1]);
		expect(sent.sort()).toEqual(['bad retrying', 'while upgrading']);
		const left = await sql(
			n8n,
			"SELECT context FROM processed_data WHERE workflowId = ? AND context LIKE 'n:%'",
			[[run.workflow.id]],
		);
		expect(left).toEqual([]);
		await run.finish();
	},
);

/** The same story as 0.3.0 (commit 06d179d) wrote it, for a workflow that sends nothing. */
const format2 = JSON.parse(readFileSync(join(__dirname, 'format2.json'), 'utf8'));

test.each(PROTOCOLS)('%s: after 0.3.0, nothing replays or is lost', async (protocol) => {
	const { maildir, rows, port } = format2[protocol];
	const user = dovecot.user(`v030-${protocol}@example.test`);
	restore(user, maildir);
	await user.createFolder('Done');
	await user.deliver(sampleMail('while upgrading'));
	const credential = user.credential(protocol);
	const afterSuccess = protocol === 'imap' ? 'move' : 'delete';
	const run = await watch(n8n, protocol, credential, {
		parameters: { afterSuccess, moveTo: folder('Done') },
	});
	const { nodes } = await n8n.rest.get(`workflows/${run.workflow.id}`);
	const values = Object.entries<string>(rows).map(([key, value]) => [
		run.workflow.id,
		`${key} ${nodes[0].id}`,
		value.replace(`127.0.0.1:${port}`, `127.0.0.1:${credential.port}`),
	]);
	await sql(
		n8n,
		'INSERT INTO processed_data (workflowId, context, value) VALUES (?, ?, ?)',
		values,
	);
	run.control.fails = () => false;

	await run.workflow.publish();

	await eventually(async () =>
		expect(await user.subjects()).toEqual(['old 1', 'old 2', 'bad given up']),
	);
	await run.operate('retry');
	await eventually(async () => expect(await user.subjects()).toEqual(['old 1', 'old 2']));
	expect(run.seen.map(({ subject, attempt }) => `${subject} #${attempt}`).sort()).toEqual([
		'bad given up #1',
		'bad retrying #2',
		'while upgrading #1',
	]);
	await run.finish();
});

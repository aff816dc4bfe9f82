import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { type Dovecot, startDovecot } from '../../support/dovecot';
import { freePort } from '../../support/freePort';
import { type N8n, sharedN8n } from '../../support/n8n';
import { sampleMail } from '../../support/sampleMail';
import { eventually, folder, mails, PROTOCOLS, publish, resume, WAIT_FOR_CALL } from './rig';

let n8n: N8n;
let dovecot: Dovecot;

beforeAll(async () => {
	[n8n, dovecot] = await Promise.all([sharedN8n(), startDovecot()]);
});
afterAll(() => Promise.all([n8n?.close(), dovecot?.close()]));

test.concurrent.each(PROTOCOLS)(
	'%s: given-up emails are reported and listed, and either kind of Retry finishes them',
	async (protocol) => {
		const user = dovecot.user();
		if (protocol === 'imap') await user.createFolder('Errors');
		user.write(mails('bad 1', 'bad 2'));
		const options = { maxAttempts: 1, errorFolder: folder('Errors') };
		const parameters = { startFrom: 'beginning', afterSuccess: 'delete', options };
		const run = await publish(n8n, protocol, user.credential(protocol), { parameters });
		await eventually(async () => expect(await run.reports()).toHaveLength(2));
		const failed = await run.workflow.waitForExecutions(4, 'error');
		const report = failed.find(({ error }) => error.context?.code)!.error;
		expect(report.message).toMatch(
			`Gave up on "bad 1" from billing@example.com (UID ${run.seen[0].uid} in INBOX) after attempt 1. Execution ${failed[0].id}, node 'httpRequest'`,
		);
		const [first, second] = run.seen.map(({ uid, subject, messageId }) => ({
			uid: String(uid),
			subject,
			messageId,
		}));
		await eventually(async () =>
			expect((await run.operate('status')).json()).toEqual([
				{
					workflowId: run.workflow.id,
					workflowName: expect.any(String),
					nodeName: 'Trigger',
					folder: 'INBOX',
					connected: true,
					lastCheck: expect.stringMatching(/^\d{4}-/),
					lastError: '',
					pending: 0,
					waiting: [],
					retrying: [],
					givenUp: [first, second].map((email) => ({
						...email,
						from: 'billing@example.com',
						attempts: 1,
						executionId: expect.stringMatching(/^\d+$/),
						reason: expect.stringContaining('service'),
					})),
				},
			]),
		);

		const statusWith = async (data: object) => {
			const credentials = [
				await n8n.createCredential(
					protocol === 'imap' ? 'mailroomImapApi' : 'mailroomPop3Api',
					data,
				),
			];
			return await n8n.run([
				{
					type: 'mailroom',
					credentials,
					parameters: { authentication: protocol, resource: 'trigger' },
				},
			]);
		};
		expect((await statusWith(dovecot.user().credential(protocol))).json()).toEqual([]);
		expect(
			(await statusWith(user.credential(protocol, { password: 'guess' }))).error.context.code,
		).toBe('LOGIN_REFUSED');
		expect((await run.operate('retry', { uid: '99' })).error.context.code).toBe('EMAIL_NOT_FOUND');

		run.control.fails = () => false;
		await n8n.executions.retry(failed[0].id);
		expect((await run.operate('retry', { uid: second.uid })).json()).toMatchObject([second]);
		await eventually(() => expect(run.seen[3]).toMatchObject({ subject: 'bad 2', attempt: 1 }));
		expect(run.seen[3].id).toBe(run.seen[1].id);
		await eventually(async () => {
			expect(protocol === 'imap' ? await user.subjects('Errors') : []).toEqual([]);
			expect(await user.subjects()).toEqual([]);
		});
		expect(run.subjects()).toEqual(['bad 1', 'bad 2', 'bad 1', 'bad 2']);
		await run.finish();
	},
);

test.concurrent(
	'a manual Retry cancels the automatic one, and a Wait ends well, with no successes saved',
	async () => {
		const user = dovecot.user();
		user.write(mails('bad', 'good'));
		const run = await publish(n8n, 'imap', user.credential('imap'), {
			parameters: { startFrom: 'beginning', afterSuccess: 'delete', options: { retryDelay: 3600 } },
			settings: { saveDataSuccessExecution: 'none' },
			then: WAIT_FOR_CALL,
		});
		const [failed] = await run.workflow.waitForExecutions(1, 'error');
		await run.workflow.waitForExecutions(1, 'waiting');
		await eventually(async () =>
			expect((await run.operate('status')).json()).toMatchObject([
				{ retrying: [{ subject: 'bad' }], waiting: [{ subject: 'good' }] },
			]),
		);
		run.control.fails = () => false;
		await n8n.executions.retry(failed.id);
		expect(await user.subjects()).toEqual(['bad', 'good']);
		for (const waiting of await run.workflow.waitForExecutions(2, 'waiting'))
			await resume(n8n, waiting);
		await eventually(async () => expect(await user.subjects()).toEqual([]));
		expect(run.subjects()).toEqual(['bad', 'good', 'bad']);
		await run.finish();
	},
);

test.concurrent('an attachment directory that cannot be used costs no attempt', async () => {
	const user = dovecot.user();
	const directory = join(n8n.filesFolder, user.address);
	await writeFile(directory, 'in the way');
	user.write([sampleMail('invoice', { files: [{ name: 'a.pdf', content: 'PDF' }] })]);
	const options = { maxAttempts: 1, attachments: 'directory', directory };
	const run = await publish(n8n, 'imap', user.credential('imap'), {
		parameters: { startFrom: 'beginning', options },
	});
	await run.workflow.waitForExecutions(2, 'error');
	await rm(directory);
	await mkdir(directory);
	await run.arrival('invoice');
	expect(run.seen).toMatchObject([{ attempt: 1 }]);
	expect(await run.reports()).not.toContain('DELIVERY_GIVEN_UP');
	await run.finish();
});

test.concurrent(
	'edits reach a running trigger: an error workflow, a host name, another mailbox',
	async () => {
		const [user, other] = [dovecot.user(), dovecot.user()];
		other.write(mails('old'), { date: new Date('2020-01-01') });
		const run = await publish(n8n, 'imap', user.credential('imap'), {
			parameters: { afterSuccess: 'delete' },
		});
		const handler = await n8n.createWorkflow([{ type: 'errorTrigger' }, { type: 'noOp' }]);
		await handler.publish();
		await run.workflow.edit(({ settings }) => (settings.errorWorkflow = handler.id));

		await run.editCredential(user.credential('imap', { port: await freePort() }));
		const [alert] = await handler.waitForExecutions(1, 'success');
		expect(alert.json()[0].execution.error.context.code).toBe('CONNECT_FAILED');
		await user.deliver(sampleMail('meanwhile'));
		await run.editCredential(user.credential('imap', { host: 'localhost' }));
		await eventually(async () => expect(await user.subjects()).toEqual([]));
		await eventually(() => expect(n8n.log).toContain('Trigger: Connected again'));

		await run.editCredential(other.credential('imap'));
		await user.deliver(sampleMail('left'));
		await eventually(async () =>
			expect((await run.operate('status')).json()).toMatchObject([{ connected: true }]),
		);
		await other.deliver(sampleMail('new'));
		await eventually(async () =>
			expect([run.subjects(), await other.subjects()]).toEqual([['meanwhile', 'new'], ['old']]),
		);
		expect(await user.subjects()).toEqual(['left']);
		await Promise.all([run.finish(), handler.unpublish()]);
	},
);

test.concurrent(
	'several folders with filters: no repeat after a move, and no empty execution',
	async () => {
		const user = dovecot.user();
		for (const name of ['Clients', 'Done']) await user.createFolder(name);
		const filters = { kind: ['message'], body: 'order', withoutFlags: 'Read' };
		const options = { otherFolders: '*', errorFolder: folder('Done'), pollInterval: 3600 };
		const run = await publish(n8n, 'imap', user.credential('imap'), {
			parameters: { filters, options },
		});
		const order = (subject: string, headers = {}) =>
			sampleMail(subject, { text: 'An order', headers });
		user.write([
			order('away', { 'Auto-Submitted': 'auto-replied' }),
			sampleMail('no such word'),
			order('first'),
		]);
		user.write([order('read')], { flags: ['\\Seen'] });
		user.write([order('done')], { folder: 'Done' });
		await run.arrival('first');
		await user.imap(async (client) => {
			await client.mailboxOpen('INBOX');
			await client.messageMove('1:*', 'Clients');
		});
		user.write([order('second')], { folder: 'Clients' });
		await run.arrival('second');
		expect(run.seen).toMatchObject([{ folder: 'INBOX' }, { subject: 'second', folder: 'Clients' }]);
		expect(await run.workflow.executions()).toHaveLength(2);
		await run.finish();
	},
);

test.concurrent(
	'Flag Added runs at once, and once for each time that an old email is flagged',
	async () => {
		const user = dovecot.user();
		const date = new Date('2001-01-01');
		user.write(mails('old', 'marker'), { date });
		user.write(mails('flagged before'), { date, flags: ['\\Flagged'] });
		const parameters = {
			event: 'flagAdded',
			afterSuccess: 'markRead',
			options: { pollInterval: 3600 },
		};
		const run = await publish(n8n, 'imap', user.credential('imap'), { parameters });
		await user.imap(async (client) => {
			await client.mailboxOpen('INBOX');
			await client.messageFlagsAdd('1', ['\\Flagged']);
			await run.arrival('old');
			await client.messageFlagsRemove('1', ['\\Flagged']);
			await client.messageFlagsAdd('2', ['\\Flagged']);
			await run.arrival('marker');
			await client.messageFlagsAdd('1', ['\\Flagged']);
		});
		await eventually(() => expect(run.subjects()).toEqual(['old', 'marker', 'old']));
		expect((await run.workflow.run()).json('Trigger')).toMatchObject([
			{ subject: 'flagged before' },
		]);
		await run.finish();
	},
);

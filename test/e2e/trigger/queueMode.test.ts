import { setTimeout as sleep } from 'node:timers/promises';

import { type Dovecot, startDovecot } from '../../support/dovecot';
import { type N8n, startN8n } from '../../support/n8n';
import { largeMail, sampleMail } from '../../support/sampleMail';
import {
	eventually,
	expectGivenUpAtReplyLimit,
	mails,
	numbered,
	PROTOCOLS,
	publish,
	resume,
	WAIT_FOR_CALL,
} from './rig';

let n8n: N8n;
let dovecot: Dovecot;
const deleting = { startFrom: 'beginning', afterSuccess: 'delete' };

beforeAll(async () => {
	// So that the job of a killed worker is found in seconds.
	const env = {
		QUEUE_WORKER_LOCK_DURATION: '15000',
		QUEUE_WORKER_LOCK_RENEW_TIME: '2000',
		QUEUE_WORKER_STALLED_INTERVAL: '3000',
		N8N_EXECUTIONS_QUEUE_RECOVERY_INTERVAL: '0.1',
	};
	[n8n, dovecot] = await Promise.all([startN8n({ workers: 2, env }), startDovecot()]);
});
afterAll(() => Promise.all([n8n?.close(), dovecot?.close()]));

test.each(PROTOCOLS)(
	'%s: workers make the items, and only mail that was whole and succeeded is deleted',
	async (protocol) => {
		const user = dovecot.user();
		user.write([
			...mails(...numbered(20)),
			largeMail(`large ${protocol}`),
			...mails('last', 'bad'),
		]);
		const options = { batchSize: 2, concurrency: 2, maxMessageKb: 1, onUnreadable: 'skip' };
		const parameters = { ...deleting, options };
		const run = await publish(n8n, protocol, user.credential(protocol), { parameters });
		await eventually(async () => expect(await run.reports()).toEqual(['DELIVERY_GIVEN_UP']));
		await eventually(async () =>
			expect(await user.subjects()).toEqual([`large ${protocol}`, 'bad']),
		);
		expect(run.subjects().sort()).toEqual([...numbered(20), 'last', 'bad', 'bad', 'bad'].sort());
		expect(n8n.workers.map(({ log }) => log).join()).toContain('Max Email Size');
		expect(n8n.log).not.toContain('Max Email Size');
		await run.finish();
	},
);

test('an email that meets the reply limit is given up at once', () =>
	expectGivenUpAtReplyLimit(n8n, dovecot.user()));

test('an attachment downloads, and goes with its execution', async () => {
	const user = dovecot.user();
	const run = await publish(n8n, 'imap', user.credential('imap'));
	await user.deliver(sampleMail('file', { files: [{ name: 'a.pdf', content: 'PDF' }] }));
	const [execution] = await run.workflow.waitForExecutions(1, 'success');
	const file = execution.items('Trigger')[0].binary!.attachment_0;
	expect(String(await n8n.download(file))).toBe('PDF');
	await n8n.executions.delete(execution.id);
	await eventually(() => expect(n8n.download(file)).rejects.toThrow());
	await run.finish();
});

test('a waiting execution is followed to its end, and a failure after it is named', async () => {
	const user = dovecot.user();
	user.write(mails('succeeds', 'fails'));
	const parameters = { ...deleting, options: { maxAttempts: 1 } };
	const run = await publish(n8n, 'imap', user.credential('imap'), {
		parameters,
		then: WAIT_FOR_CALL,
	});
	const [succeeds, fails] = await run.workflow.waitForExecutions(2, 'waiting');
	await resume(n8n, succeeds);
	await resume(n8n, fails, { fail: true });
	await eventually(async () => expect(await run.reports()).toEqual(['DELIVERY_GIVEN_UP']));
	await eventually(async () => expect(await user.subjects()).toEqual(['fails']));
	expect((await run.operate('status')).json()).toMatchObject([
		{ waiting: [], givenUp: [{ executionId: fails.id, reason: 'It failed after the Wait' }] },
	]);
	await run.finish();
});

test('an execution that n8n ends for its time limit counts as a failed attempt', async () => {
	const user = dovecot.user();
	const settings = { executionTimeout: 5 };
	const run = await publish(n8n, 'imap', user.credential('imap'), {
		parameters: deleting,
		settings,
		// A worker of n8n 2.39 looks at the limit only before the next node.
		then: [{ type: 'noOp' }],
	});
	run.control.onItem = ({ attempt }) => attempt === 1 && sleep(8000);
	await user.deliver(sampleMail('slow'));
	await eventually(async () => expect(await user.subjects()).toEqual([]));
	expect(run.seen.map(({ attempt }) => attempt)).toEqual([1, 2]);
	await run.finish();
});

test('two main processes deliver each email once, and the first goes on when the second stops', async () => {
	const user = dovecot.user();
	const run = await publish(n8n, 'imap', user.credential('imap'));
	const sent: string[] = [];
	const send = async () => {
		sent.push(`mail ${sent.length}`);
		await user.deliver(sampleMail(sent.at(-1)!));
		await run.arrival(sent.at(-1)!);
	};
	const starting = n8n.startSecondMain();
	try {
		while (!n8n.log.includes('Another n8n process has taken over')) await send();
		for (let count = 0; count < 5; count++) await send();
	} finally {
		await (await starting).stop();
	}
	await send();
	expect(run.subjects()).toEqual(sent);
	await run.finish();
});

test('killing the workers, and then the main process, loses nothing', async () => {
	const runs = await Promise.all(
		PROTOCOLS.map(async (protocol) => {
			const user = dovecot.user();
			const run = await publish(n8n, protocol, user.credential(protocol), { parameters: deleting });
			return { user, release: run.hold('mail 1'), ...run };
		}),
	);
	for (const { user } of runs) user.write(mails(...numbered(40)));
	for (const run of runs) await run.arrival('mail 1');
	for (const worker of n8n.workers) await worker.kill();
	for (const { release } of runs) release();
	await n8n.workers[0].start();
	await runs[0].arrival('mail 10');
	await n8n.kill();
	await n8n.start();
	for (const run of runs) {
		await eventually(async () => expect(await run.user.subjects()).toEqual([]));
		expect(new Set(run.subjects())).toEqual(new Set(numbered(40)));
		expect(run.subjects().filter((subject) => subject === 'mail 1').length).toBeGreaterThan(1);
		expect(run.seen.length).toBeLessThanOrEqual(42);
	}
});

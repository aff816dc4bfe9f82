import { execFileSync } from 'node:child_process';
import { renameSync, rmSync } from 'node:fs';

import { type Dovecot, startDovecot } from '../../support/dovecot';
import { type N8n, startN8n } from '../../support/n8n';
import { startProxy } from '../../support/proxy';
import { receivedAt, sampleMail } from '../../support/sampleMail';
import {
	eventually,
	folder,
	mails,
	numbered,
	PROTOCOLS,
	publish,
	resume,
	WAIT_FOR_CALL,
} from './rig';

let n8n: N8n;
let dovecot: Dovecot;

beforeAll(async () => {
	[n8n, dovecot] = await Promise.all([startN8n(), startDovecot()]);
});
afterAll(() => Promise.all([n8n?.close(), dovecot?.close()]));

function onBothProtocols(subjects: string[], parameters = {}) {
	return Promise.all(
		PROTOCOLS.map(async (protocol) => {
			const user = dovecot.user();
			user.write(mails(...subjects));
			const options = { parameters: { startFrom: 'beginning', ...parameters } };
			return { user, ...(await publish(n8n, protocol, user.credential(protocol), options)) };
		}),
	);
}

test('kill -9 loses nothing, gives up an email that causes it, and leaves waiting ones pending', async () => {
	const kills = 3;
	const subjects = numbered(40);
	const runs = [
		...(await onBothProtocols([])),
		...(await onBothProtocols([], { afterSuccess: 'delete' })),
	];
	const [waiter, victim] = [dovecot.user(), dovecot.user()];
	await waiter.createFolder('Done');
	const waiting = await publish(n8n, 'imap', waiter.credential('imap'), {
		parameters: { afterSuccess: 'move', moveTo: folder('Done') },
		then: WAIT_FOR_CALL,
	});
	waiter.write(mails('succeeds', 'fails'));
	const [succeeds, fails] = await waiting.workflow.waitForExecutions(2, 'waiting');
	const killed = await publish(n8n, 'imap', victim.credential('imap'));
	killed.hold('killer');
	victim.write(mails('killer', 'after it'));

	for (const { user } of runs) user.write(mails(...subjects));
	for (let kill = 1; kill <= kills; kill++) {
		await runs[kill].arrival(`mail ${kill * 10}`);
		await eventually(() =>
			expect(killed.subjects().filter((one) => one === 'killer')).toHaveLength(kill),
		);
		await n8n.kill();
		await n8n.start();
	}
	for (const run of runs) {
		await eventually(() => expect(new Set(run.subjects())).toEqual(new Set(subjects)));
		expect(run.seen.length).toBeLessThanOrEqual(subjects.length + kills);
		expect(new Set(run.seen.map(({ id }) => id)).size).toBe(subjects.length);
	}
	for (const { user } of runs.slice(2)) {
		await eventually(async () => expect(await user.subjects()).toEqual([]));
	}
	await killed.arrival('after it');
	expect((await killed.operate('status')).json()).toMatchObject([
		{
			givenUp: [{ subject: 'killer', attempts: 3, reason: expect.stringContaining('n8n stopped') }],
		},
	]);

	expect(await waiter.subjects()).toEqual(['succeeds', 'fails']);
	await resume(n8n, succeeds);
	await resume(n8n, fails, { fail: true });
	await eventually(async () => expect(await waiter.subjects('Done')).toEqual(['succeeds']));
	await eventually(() =>
		expect(waiting.seen).toMatchObject([{}, {}, { subject: 'fails', attempt: 2 }]),
	);
	for (const run of [...runs, waiting, killed]) await run.finish();
});

test('a clean shutdown of six busy triggers repeats nothing, and n8n can start before the server', async () => {
	const subjects = numbered(30);
	const runs = (await Promise.all([1, 2, 3].map(() => onBothProtocols(subjects)))).flat();
	await runs[1].arrival('mail 10');
	await n8n.stop();
	await dovecot.stop();
	for (const { user } of runs) user.write(mails('while down'));
	await n8n.start();
	for (const run of runs) {
		await eventually(async () => expect(await run.reports()).toEqual(['CONNECT_FAILED']));
	}
	await dovecot.start();
	for (const run of runs) {
		await run.arrival('while down');
		expect(run.subjects()).toEqual([...subjects, 'while down']);
		expect(await run.reports()).toEqual(['CONNECT_FAILED']);
		await run.finish();
	}
});

test.each(PROTOCOLS)(
	'%s: ten republishes and thirty resets leave one connection and each mail once',
	async (protocol) => {
		const user = dovecot.user();
		const proxy = await startProxy(dovecot.ports[`${protocol}s`]);
		const run = await publish(n8n, protocol, user.credential(protocol, { port: proxy.port }));
		const subjects = numbered(protocol === 'imap' ? 40 : 10);
		for (const [index, subject] of subjects.entries()) {
			await user.deliver(sampleMail(subject));
			if (index < 10) {
				await run.workflow.edit(
					({ nodes }) => (nodes[0].parameters.options.retryDelay = index + 2),
				);
				await run.workflow.publish();
			} else {
				await run.arrival(subject);
				proxy.reset();
			}
		}
		await user.deliver(sampleMail('last'));
		await run.arrival('last');
		expect(run.subjects()).toEqual([...subjects, 'last']);
		expect(proxy.openConnections).toBeLessThanOrEqual(1);
		await run.finish();
		await eventually(() => expect(proxy.openConnections).toBe(0));
		await proxy.close();
	},
);

test('an execution that outlasts a republish is not repeated, and holds up no other', async () => {
	const user = dovecot.user();
	const run = await publish(n8n, 'imap', user.credential('imap'), {
		parameters: { afterSuccess: 'delete' },
	});
	const release = run.hold('slow');
	await user.deliver(sampleMail('slow'));
	await run.arrival('slow');
	await run.workflow.unpublish();
	await run.workflow.publish();
	await user.deliver(sampleMail('next'));
	await run.arrival('next');
	release();
	await eventually(async () => expect(await user.subjects()).toEqual([]));
	expect(run.subjects()).toEqual(['slow', 'next']);
	await run.finish();
});

test.each(PROTOCOLS)(
	'%s: a server that is restored from a backup has its reused UIDs noticed',
	async (protocol) => {
		const user = dovecot.user();
		const run = await publish(n8n, protocol, user.credential(protocol));
		await user.deliver(sampleMail('backed up'));
		await run.arrival('backed up');
		const backup = `${user.maildir()}.backup`;
		await dovecot.stop();
		execFileSync('cp', ['-a', user.maildir(), backup]);
		await dovecot.start();
		await user.deliver(sampleMail('lost'));
		await run.workflow.waitForExecutions(2, 'success');
		await dovecot.stop();
		rmSync(user.maildir(), { recursive: true });
		renameSync(backup, user.maildir());
		const headers = receivedAt(new Date());
		user.write(['new 1', 'new 2'].map((subject) => sampleMail(subject, { headers })));
		await dovecot.start();
		await run.arrival('new 2');
		expect(run.subjects()).toEqual(['backed up', 'lost', 'new 1', 'new 2']);
		expect(run.seen[2].uid).toBe(run.seen[1].uid);
		// Dovecot's POP3 UID begins with the IMAP UID, in eight hexadecimal digits.
		expect(run.seen.map(({ uid }) => parseInt(uid.slice(0, 8), 16))).toEqual([1, 2, 2, 3]);
		expect(new Set(run.seen.map(({ uidValidity }) => uidValidity)).size).toBe(1);
		expect(new Set(run.seen.map(({ id }) => id)).size).toBe(4);
		await run.finish();
	},
);

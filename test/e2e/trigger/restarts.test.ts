import { type Dovecot, startDovecot } from '../../support/dovecot';
import { type N8n, startN8n } from '../../support/n8n';
import { startProxy } from '../../support/proxy';
import { sampleMail } from '../../support/sampleMail';
import { eventually, mails, numbered, PROTOCOLS, publish } from './rig';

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

test('kill -9 loses nothing, and repeats only what was in flight, with the same id', async () => {
	const kills = 3;
	const subjects = numbered(80);
	const runs = [
		...(await onBothProtocols([])),
		...(await onBothProtocols([], { afterSuccess: 'delete' })),
	];
	for (const { user } of runs) user.write(mails(...subjects));
	for (let kill = 1; kill <= kills; kill++) {
		await runs[kill].arrival(`mail ${kill * 15}`);
		await n8n.kill();
		await n8n.start();
	}
	for (const run of runs) {
		await run.arrival('mail 79');
		expect([...new Set(run.subjects())]).toEqual(subjects);
		expect(run.seen.length).toBeLessThanOrEqual(subjects.length + kills);
		expect(new Set(run.seen.map(({ id }) => id)).size).toBe(subjects.length);
	}
	for (const { user } of runs.slice(2)) {
		await eventually(async () => expect(await user.subjects()).toEqual([]));
	}
	for (const run of runs) await run.finish();
});

test('a clean shutdown in mid-backlog repeats nothing, and n8n can start before the server', async () => {
	const subjects = numbered(60);
	const runs = await onBothProtocols(subjects);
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

test('an execution that outlasts a republish is not repeated', async () => {
	const user = dovecot.user();
	const run = await publish(n8n, 'imap', user.credential('imap'));
	const release = run.hold('slow');
	await user.deliver(sampleMail('slow'));
	await run.arrival('slow');
	await run.workflow.unpublish();
	await run.workflow.publish();
	release();
	await user.deliver(sampleMail('next'));
	await run.arrival('next');
	expect(run.subjects()).toEqual(['slow', 'next']);
	await run.finish();
});

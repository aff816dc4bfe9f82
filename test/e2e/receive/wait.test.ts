import { startProxy, type TcpProxy } from '../../support/proxy';
import { receivedAt, sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { dovecot, n8n, nodesFor, PROTOCOLS, subjects, userWith, type Protocol } from './setup';

const proxies: TcpProxy[] = [];

afterEach(() => Promise.all(proxies.splice(0).map((proxy) => proxy.close())));

/** A mailbox with one old mail, behind a proxy that shows when the node connects. */
async function mailbox(protocol: Protocol) {
	const date = new Date(Date.now() - 5000);
	const user = userWith([sampleMail('code old', { headers: receivedAt(date) })], { date });
	const proxy = await startProxy(dovecot.ports[`${protocol}s`]);
	proxies.push(proxy);
	const node = await nodesFor(protocol, user.credential(protocol, { port: proxy.port }));
	async function start(parameters: object) {
		const workflow = await n8n.createWorkflow([
			node({ operation: 'wait', ...parameters }, { name: 'Waiting' }),
		]);
		const id = await workflow.start();
		await waitFor(() => proxy.connections > 0);
		return id;
	}
	return { user, proxy, node, start };
}

/** Resolves once the traced node has looked at the mailbox and gone into IDLE. */
function idling() {
	const start = n8n.log.length;
	return () => waitFor(() => /Waiting.* IDLE\s*$/m.test(n8n.log.slice(start)));
}

describe.each(PROTOCOLS)('over %s', (protocol) => {
	test('takes new matching mail up to the count, and deletes it', async () => {
		const { user, start } = await mailbox(protocol);
		const id = await start({
			messageCount: 2,
			// Only IDLE can end the IMAP wait in time.
			pollInterval: protocol === 'imap' ? 3600 : 1,
			timeLimit: 0,
			filters: { subject: 'code' },
			afterReceive: 'delete',
		});
		for (const subject of ['code 1', 'other', 'code 2']) await user.deliver(sampleMail(subject));
		expect(subjects(await n8n.executions.ended(id))).toEqual(['code 1', 'code 2']);
		expect(await user.subjects()).toEqual(['code old', 'other']);
	});

	test('ends at the time limit or the idle time', async () => {
		const { node } = await mailbox(protocol);
		const timedOut = await n8n.run([node({ operation: 'wait', timeLimit: 1 })]);
		expect(timedOut.json()).toEqual([]);
		expect(timedOut.hints()).toEqual([expect.stringContaining('No matching email')]);
		const limits = { messageCount: 0, timeLimit: 0, idleTime: 1, includeExisting: true };
		expect(subjects(await n8n.run([node({ operation: 'wait', ...limits })]))).toEqual(['code old']);
	});

	test('a second Wait takes what came while the first ran, but not its mail or an auto-reply', async () => {
		const { user, node } = await mailbox(protocol);
		// Dated ahead, so that all are new to the execution.
		const date = new Date(Date.now() + 3_600_000);
		const mail = (subject: string, headers = {}) =>
			sampleMail(subject, { headers: { ...receivedAt(date), ...headers } });
		user.write(
			[mail('away', { 'Auto-Submitted': 'auto-replied' }), mail('first'), mail('second')],
			{ date },
		);
		const waits = ['A', 'B', 'C'].map((name) =>
			node({ operation: 'wait', timeLimit: 1 }, { name }),
		);
		const run = await n8n.run(waits);
		expect(['A', 'B', 'C'].map((name) => run.json(name))).toMatchObject([
			[{ subject: 'first' }],
			[{ subject: 'second' }],
			[],
		]);
		expect(run.hints('B')).toEqual([
			expect.stringContaining('Email Count'),
			expect.stringContaining('automatic reply'),
		]);
		expect(run.hints('C')[0]).toContain('Time Limit');
	});
});

test('an IMAP link that breaks during the wait is opened again', async () => {
	const { user, proxy, start } = await mailbox('imap');
	const idle = idling();
	const id = await start({ pollInterval: 2, options: { trace: true } });
	await idle();
	proxy.reset();
	await user.deliver(sampleMail('reply'));
	expect(subjects(await n8n.executions.ended(id))).toEqual(['reply']);
	expect(proxy.connections).toBe(2);
});

test('cancelling the execution closes the link, and deletes nothing', async () => {
	const { user, proxy, start } = await mailbox('imap');
	const idle = idling();
	const parameters = { messageCount: 2, includeExisting: true, afterReceive: 'delete' };
	const id = await start({ ...parameters, options: { trace: true } });
	await idle();
	await n8n.executions.stop(id);
	await waitFor(() => proxy.openConnections === 0);
	expect((await n8n.executions.ended(id)).status).toBe('canceled');
	expect(await user.subjects()).toEqual(['code old']);
});

test('behind the trigger, it does not take the mail that started the execution', async () => {
	const user = dovecot.user();
	const node = await nodesFor('imap', user.credential('imap'));
	// Dated ahead, so that the clock alone would call it new.
	user.write([sampleMail('question')], { date: new Date(Date.now() + 3_600_000) });
	const workflow = await n8n.createWorkflow([
		node({ startFrom: 'beginning' }, { type: 'mailroomTrigger' }),
		node({ operation: 'wait', timeLimit: 1 }),
	]);
	await workflow.publish();
	const [run] = await workflow.waitForExecutions(1);
	await workflow.unpublish();
	expect([run.json('mailroomTrigger').length, run.json('mailroom')]).toEqual([1, []]);
});

test('a running Wait follows an edited credential, and fails if it names another mailbox', async () => {
	const user = dovecot.user();
	const proxy = await startProxy(dovecot.ports.imaps);
	proxies.push(proxy);
	const data = user.credential('imap', { port: proxy.port });
	const type = 'mailroomImapApi';
	const credential = await n8n.createCredential(type, data);
	const edit = (change: object) =>
		n8n.rest.call('PATCH', `credentials/${credential.id}`, {
			name: credential.name,
			type,
			data: { ...data, ...change },
		});
	// Each Wait has its own subject: an email from the second in which a Wait starts is new to it.
	async function startWait(subject: string) {
		const parameters = {
			operation: 'wait',
			timeLimit: 0,
			pollInterval: 3600,
			filters: { subject },
		};
		const workflow = await n8n.createWorkflow([
			{ type: 'mailroom', credentials: [credential], parameters },
		]);
		return workflow.start();
	}

	const first = await startWait('code');
	await waitFor(() => proxy.connections === 1);
	await edit({ trustedChecker: 'mx.example.com' });
	await waitFor(() => proxy.connections === 2, { timeoutMs: 30_000 });
	await user.deliver(sampleMail('code'));
	expect(subjects(await n8n.executions.ended(first))).toEqual(['code']);

	await edit({ trustedChecker: 'other.example.com' });
	const second = await startWait('never sent');
	await waitFor(() => proxy.connections === 3);
	await edit({ user: 'somebody.else' });
	expect((await n8n.executions.ended(second)).error.message).toContain('names another mailbox');
});

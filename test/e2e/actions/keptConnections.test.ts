import { startDovecot } from '../../support/dovecot';
import { startImapServer } from '../../support/imapServer';
import { sharedN8n, startN8n } from '../../support/n8n';
import { startProxy } from '../../support/proxy';
import { sampleMail } from '../../support/sampleMail';

test('thirty executions at once keep to the limit, outlast a silent link, and let n8n exit', async () => {
	// Dovecot's own default, which refuses the eleventh connection.
	const [n8n, dovecot] = await Promise.all([
		startN8n(),
		startDovecot('mail_max_userip_connections = 10'),
	]);
	const proxy = await startProxy(dovecot.ports.imaps, { roundTripMs: 200 });
	try {
		const user = dovecot.user();
		user.write([sampleMail('first')]);
		const data = user.credential('imap', { port: proxy.port });
		const credentials = [await n8n.createCredential('mailroomImapApi', data)];
		const workflow = await n8n.createWorkflow([{ type: 'mailroom', credentials }]);

		const runs = await Promise.all(Array.from({ length: 30 }, () => workflow.run()));
		expect(runs.map((run) => run.json())).toMatchObject(Array(30).fill([{ subject: 'first' }]));
		expect(proxy.connections).toBeGreaterThan(1);
		expect(proxy.connections).toBeLessThanOrEqual(8);

		proxy.blackHole();
		proxy.restore();
		await user.deliver(sampleMail('second'));
		expect((await workflow.run()).json()).toMatchObject([
			{ subject: 'first' },
			{ subject: 'second' },
		]);

		expect(proxy.openConnections).toBeGreaterThan(0);
		await n8n.stop();
		expect(n8n.log).toContain('Stopping n8n');
		expect(n8n.log).not.toContain('Shutdown timed out');
	} finally {
		await Promise.all([n8n.close(), dovecot.close(), proxy.close()]);
	}
});

test.each(['bye', 'reset'] as const)(
	'thirty executions at once all succeed where a third connection is turned away by %s',
	async (by) => {
		const [n8n, server] = await Promise.all([sharedN8n(), startImapServer({ security: 'none' })]);
		const proxy = await startProxy(server.port, { roundTripMs: 200 });
		try {
			server.faults.crowded = { above: 2, by };
			server.addMail(sampleMail('first'));
			const { user, password } = server;
			const data = { host: '127.0.0.1', port: proxy.port, security: 'none', user, password };
			const credentials = [await n8n.createCredential('mailroomImapApi', data)];
			const workflow = await n8n.createWorkflow([{ type: 'mailroom', credentials }]);

			const runs = await Promise.all(Array.from({ length: 30 }, () => workflow.run()));

			expect(runs.map((run) => run.json())).toMatchObject(Array(30).fill([{ subject: 'first' }]));
			expect(proxy.connections).toBeGreaterThan(server.connections);
		} finally {
			await Promise.all([server.close(), proxy.close()]);
		}
	},
);

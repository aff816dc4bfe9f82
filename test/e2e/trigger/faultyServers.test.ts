import { startImapServer } from '../../support/imapServer';
import { type N8n, sharedN8n } from '../../support/n8n';
import { startPop3Server } from '../../support/pop3Server';
import { sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { eventually, mails, numbered, watch } from './rig';

let n8n: N8n;
const runs: Array<{ finish(): Promise<void> }> = [];
const cleanUps: Array<() => unknown> = [];
const deleting = { startFrom: 'beginning', afterSuccess: 'delete' };

beforeAll(async () => {
	n8n = await sharedN8n();
});
afterAll(async () => {
	await Promise.all(runs.map((run) => run.finish()));
	await n8n?.close();
	await Promise.all(cleanUps.map((cleanUp) => cleanUp()));
});

async function imapServer() {
	const server = await startImapServer();
	cleanUps.push(() => server.close());
	return server;
}

async function pop3Server(options = {}) {
	const server = await startPop3Server(options);
	cleanUps.push(() => server.stop());
	return server;
}

async function publish(...args: Parameters<typeof watch>) {
	const run = await watch(...args);
	runs.push(run);
	await run.workflow.publish();
	return run;
}

test.concurrent('where IDLE never notifies, the safety check delivers', async () => {
	const server = await imapServer();
	server.faults.silentIdle = true;
	const run = await publish(n8n, 'imap', server.credential);
	server.addMail(sampleMail('silent'));
	await run.arrival('silent');
	expect(server.connections).toBe(1);
});

test.concurrent('a FETCH that comes back empty is reported and asked for again', async () => {
	const server = await imapServer();
	for (const mail of mails(...numbered(3))) server.addMail(mail);
	server.faults.fetch = (uid) => (uid === 2 ? 'empty' : undefined);
	const run = await publish(n8n, 'imap', server.credential, { parameters: deleting });
	await eventually(async () => expect(await run.reports()).toEqual(['EMAIL_WITHHELD']));
	server.faults = {};
	await run.arrival('mail 1');
	expect(run.subjects()).toEqual(['mail 0', 'mail 2', 'mail 1']);
});

test.concurrent.each(['imap', 'pop3'] as const)(
	'%s: a refused delete is reported, and the mail is not delivered again',
	async (protocol) => {
		const [imap, pop3] = [await imapServer(), await pop3Server({ refuseDelete: () => true })];
		imap.faults.refuseDelete = true;
		const add = (subject: string) => [
			imap.addMail(sampleMail(subject)),
			pop3.add(sampleMail(subject)),
		];
		add('kept');
		const credential = protocol === 'imap' ? imap.credential : pop3.credential();
		const run = await publish(n8n, protocol, credential, { parameters: deleting });
		await eventually(async () => expect(await run.reports()).toEqual(['ACTION_REFUSED']));
		await run.workflow.unpublish();
		await run.workflow.publish();
		add('next');
		await run.arrival('next');
		expect(run.subjects()).toEqual(['kept', 'next']);
	},
);

test.concurrent(
	'a locked POP3 mailbox and an enforced login delay are sat out in silence',
	async () => {
		const server = await pop3Server({ loginDelayMs: 3000 });
		server.maildrop().locked = true;
		const run = await publish(n8n, 'pop3', server.credential(), { parameters: deleting });
		await waitFor(() => server.connections >= 3, { timeoutMs: 120_000 });
		server.maildrop().locked = false;
		for (const subject of numbered(3)) {
			server.add(sampleMail(subject));
			await run.arrival(subject);
		}
		await eventually(() => expect(server.uids()).toEqual([]));
		expect([run.subjects(), await run.reports()]).toEqual([numbered(3), []]);
	},
);

test.concurrent.each(['imap', 'pop3'] as const)(
	'%s: mail is finished although the server hung up during the workflow',
	async (protocol) => {
		const [imap, pop3] = [await imapServer(), await pop3Server({ idleTimeoutMs: 1000 })];
		const credential = protocol === 'imap' ? imap.credential : pop3.credential();
		const run = await publish(n8n, protocol, credential, { parameters: deleting });
		const release = run.hold('slow');
		imap.addMail(sampleMail('slow'));
		pop3.add(sampleMail('slow'));
		await run.arrival('slow');
		imap.bye('Autologout');
		await waitFor(() => pop3.openConnections === 0, { intervalMs: 10 });
		release();
		const left = () => (protocol === 'imap' ? imap.folder().mails : pop3.mails());
		await eventually(() => expect(left()).toEqual([]));
		expect(run.subjects()).toEqual(['slow']);
	},
);

test.concurrent(
	'POP3 that hides fetched mail: 600 arrive, and a failed one is not hidden',
	async () => {
		const server = await pop3Server({ gmail: true });
		const bad = server.add(sampleMail('bad'));
		for (const mail of mails(...numbered(600))) server.add(mail);
		await expect(publish(n8n, 'pop3', server.credential())).rejects.toThrow(
			/cannot both keep old emails.*Beginning.*Delete/,
		);
		const recent = await publish(n8n, 'pop3', server.credential(`recent:${server.user}`));
		await recent.workflow.unpublish();
		const parameters = { ...deleting, options: { batchSize: 20, pollInterval: 3600 } };
		const run = await publish(n8n, 'pop3', server.credential(), { parameters });
		await eventually(async () => expect(await run.reports()).toEqual(['DELIVERY_GIVEN_UP']));
		await eventually(() => expect(server.uids()).toEqual([bad]));
		const firstAttempts = run.seen.filter(({ attempt }) => attempt === 1);
		expect(firstAttempts.map(({ subject }) => subject)).toEqual(['bad', ...numbered(600)]);
	},
);

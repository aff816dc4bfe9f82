import { exchangeStandIn, type ImapServer, providers } from '../../support/imapServer';
import { type Execution, sharedN8n } from '../../support/n8n';
import { serve as servePop3 } from '../../support/pop3Server/testing';
import { sampleMail } from '../../support/sampleMail';
import { mail, sent, serve, state } from '../../mail/imap/setup';
import { eventually, folder, numbered, publish, watch } from '../trigger/rig';

let n8n: Awaited<ReturnType<typeof sharedN8n>>;
beforeAll(async () => {
	n8n = await sharedN8n();
});
afterAll(() => n8n?.close());

const subjects = (run: Execution, node?: string) => run.json(node).map(({ subject }) => subject);

async function nodesFor(data: object, protocol: 'imap' | 'pop3' = 'imap') {
	const type = protocol === 'imap' ? 'mailroomImapApi' : 'mailroomPop3Api';
	const credentials = [await n8n.createCredential(type, data)];
	return (operation: string, parameters = {}) => ({
		type: 'mailroom',
		name: operation,
		credentials,
		parameters: { authentication: protocol, operation, ...parameters },
	});
}

async function getMany(server: ImapServer, parameters = {}) {
	return await n8n.run([(await nodesFor(server.credential))('getMany', parameters)]);
}

describe.each([
	['ignores search keys', providers.qq, undefined],
	['refuses SEARCH', {}, 'NO [CANNOT] Not supported'],
])('a server that %s', (_fault, options, reply) => {
	test('has only the matching emails deleted', async () => {
		const server = await serve(5, options);
		server.faults.command = ({ name }) => (name === 'UID SEARCH' ? reply : undefined);
		server.addMail(mail('flagged'), { flags: ['\\Flagged'] });
		server.addMail(mail('invoice'));
		for (const [filters, subject] of [
			[{ withFlags: 'Flagged' }, 'flagged'],
			[{ body: 'of invoice' }, 'invoice'],
		]) {
			expect(subjects(await getMany(server, { filters, afterReceive: 'delete' }))).toEqual([
				subject,
			]);
		}
		expect(state(server)).toEqual(['1', '2', '3', '4', '5']);
	});
});

describe('Exchange', () => {
	test('a word outside ASCII is found', async () => {
		const server = await serve(2, providers.exchange);
		server.addMail(mail('Grüße', 'Content-Type: text/plain; charset=utf-8\r\n'));
		expect(subjects(await getMany(server, { filters: { body: 'grüße' } }))).toEqual(['Grüße']);
	});

	test('an email that came as a stand-in is not deleted, by either protocol', async () => {
		const imap = await serve(2, providers.exchange);
		imap.faults.fetch = (uid) => (uid === 1 ? 'standIn' : undefined);
		const pop3 = await servePop3({}, 0);
		pop3.add(exchangeStandIn('POP3', 1));
		pop3.add(mail(2));
		const overPop3 = await nodesFor(pop3.credential(), 'pop3');
		for (const run of [
			await getMany(imap, { afterReceive: 'delete' }),
			await n8n.run([overPop3('getMany', { afterReceive: 'delete' })]),
		]) {
			expect(run.json()).toMatchObject([
				{ subject: '', unreadable: expect.anything() },
				{ subject: '2' },
			]);
		}
		expect([state(imap), pop3.uids()]).toEqual([['1'], ['uid-1']]);
	});

	test('the trigger delivers the email, and never its stand-in', async () => {
		const server = await serve(2, providers.exchange);
		server.faults.fetch = (uid) => (uid === 1 ? 'standIn' : undefined);
		const parameters = { startFrom: 'beginning', afterSuccess: 'delete' };
		const watched = await publish(n8n, 'imap', server.credential, { parameters });
		await eventually(() => expect(state(server)).toEqual(['1']));
		server.faults.fetch = undefined;
		await watched.arrival('1');
		await watched.finish();
		expect(watched.subjects()).toEqual(['2', '1']);
	});

	test('Move to Trash goes by the mark, not by the name', async () => {
		const folders = { Trash: {}, Korb: { attributes: ['\\Trash'] } };
		const server = await serve(1, { ...providers.exchange, folders });
		const node = await nodesFor(server.credential);
		const run = await n8n.run([node('getMany'), node('moveToTrash')]);
		expect(run.json()).toMatchObject([{ folder: 'Korb' }]);
	});
});

describe('Yahoo', () => {
	test('the trigger delivers all of a folder that is shown in part, past a damaged email', async () => {
		const server = await serve(0, { ...providers.yahoo, partialView: 10 });
		for (const subject of numbered(30)) server.addMail(mail(subject));
		server.faults.fetch = (uid) => (uid === 1 ? 'unavailable' : undefined);
		const parameters = {
			startFrom: 'beginning',
			filters: { subject: 'mail' },
			options: { batchSize: 30 },
		};
		const watched = await publish(n8n, 'imap', server.credential, { parameters });
		await watched.arrival('mail 29', 30_000);
		await watched.finish();
		expect(watched.subjects()).toEqual(numbered(30).slice(1));
	});

	test('a damaged email blocks neither Get Many nor Get Thread', async () => {
		const server = await serve(1, providers.yahoo);
		server.faults.fetch = (uid) => (uid === 1 ? 'unavailable' : undefined);
		server.addMail(sampleMail('question'));
		const headers = { References: '<question@example.com> <lost@example.com>' };
		server.folder('Sent').uidNext = 2;
		server.addMail(sampleMail('answer', { headers }), { folder: 'Sent' });
		const node = await nodesFor(server.credential);
		const run = await n8n.run([
			node('getMany', { filters: { subject: 'quest' } }),
			node('getThread'),
		]);
		expect(subjects(run)).toEqual(['question', 'answer']);
		const taken = await getMany(server, { limit: 1, afterReceive: 'delete' });
		expect([subjects(taken), state(server)]).toEqual([['question'], ['1']]);
	});
});

describe('Gmail', () => {
	const BLOCK = 'NO [OVERQUOTA] Account exceeded command or bandwidth limits.';

	test('its bandwidth block is named, and the trigger asks no more', async () => {
		const server = await serve(100, providers.gmail);
		server.faults.command = ({ line }) => (line.includes('BODY.PEEK[]') ? BLOCK : undefined);
		expect((await getMany(server)).error.context.code).toBe('BANDWIDTH_EXCEEDED');
		const parameters = { startFrom: 'beginning' };
		const watched = await publish(n8n, 'imap', server.credential, { parameters });
		await eventually(
			async () => expect(await watched.reports()).toEqual(['BANDWIDTH_EXCEEDED']),
			30_000,
		);
		await watched.finish();
		expect(server.commands.filter((line) => line.includes('BODY.PEEK[]'))).toHaveLength(2);
	});

	test("over POP3, the account's own sent email starts no workflow", async () => {
		const server = await servePop3({ gmail: true }, 0);
		const headers = { From: `Me <${server.user}>` };
		server.add(sampleMail('sent', { headers }));
		server.add(sampleMail('to myself', { headers: { ...headers, 'Delivered-To': server.user } }));
		server.add(sampleMail('received'));
		const parameters = { startFrom: 'beginning', afterSuccess: 'delete' };
		const watched = await publish(n8n, 'pop3', server.credential(), { parameters });
		await watched.arrival('received');
		await watched.finish();
		expect(watched.subjects()).toEqual(['to myself', 'received']);
	});

	test('labels are set and read back', async () => {
		const server = await serve(1, providers.gmail);
		const node = await nodesFor(server.credential);
		const run = await n8n.run([
			node('getMany'),
			node('setFlags', { addLabels: 'Büro/To do, Starred' }),
			node('get', { output: 'full' }),
		]);
		expect(run.json()).toMatchObject([{ labels: ['Büro/To do', '\\Starred'] }]);
	});
});

test('on Proton Bridge, an empty folder is no outage', async () => {
	const server = await serve(0, providers.protonBridge);
	server.folder().uidNext = 5;
	const watched = await publish(n8n, 'imap', server.credential, {
		parameters: { afterSuccess: 'delete' },
	});
	server.addMail(mail('first'));
	await eventually(() => expect(state(server)).toEqual([]));
	const before = sent(server, 'UID SEARCH').length;
	await eventually(() => expect(sent(server, 'UID SEARCH').length).toBeGreaterThan(before + 1));
	server.addMail(mail('second'));
	await watched.arrival('second');
	await watched.finish();
	expect([server.connections, await watched.reports()]).toEqual([1, []]);
});

test('publishing tries a wrong password once, and names a port of another protocol', async () => {
	const imap = await serve();
	const refused = await watch(n8n, 'imap', { ...imap.credential, password: 'wrong' });
	await expect(refused.workflow.publish()).rejects.toThrow('refused the sign-in');
	await refused.finish();
	expect(sent(imap, 'LOGIN')).toHaveLength(1);

	const pop3 = await servePop3();
	expect(await n8n.testCredential('mailroomImapApi', pop3.credential())).toMatchObject({
		status: 'Error',
		message: expect.stringContaining('speaks POP3'),
	});
});

test('executions share one sign-in, which Test Connection does not use', async () => {
	const server = await serve(3, { folders: { Done: {} } });
	const node = await nodesFor(server.credential);
	const move = [node('getMany', { limit: 1 }), node('move', { moveTo: folder('Done') })];
	expect(subjects(await n8n.run(move))).toEqual(['1']);
	expect(subjects(await n8n.run(move))).toEqual(['2']);
	const waiting = n8n.run([node('wait', { filters: { subject: 'awaited' } })]);
	await eventually(() => expect(sent(server, 'IDLE')).not.toEqual([]));
	server.addMail(mail('awaited'), { date: new Date(Date.now() + 1000) });
	expect(subjects(await waiting)).toEqual(['awaited']);
	expect(subjects(await n8n.run(move))).toEqual(['3']);
	expect(server.connections).toBe(1);

	server.dropConnections();
	server.createFolder('INBOX').add(Buffer.from(mail('rebuilt')));
	expect(subjects(await n8n.run(move))).toEqual(['rebuilt']);
	expect((await n8n.run([node('testConnection')])).json()).toMatchObject([{ ok: true }]);
	expect(server.connections).toBe(3);
});

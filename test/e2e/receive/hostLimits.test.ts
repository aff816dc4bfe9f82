import { type Dovecot, startDovecot } from '../../support/dovecot';
import { type N8n, startN8n } from '../../support/n8n';
import { LOOPBACK_ONLY } from '../../support/n8n/environment';
import { startProxy } from '../../support/proxy';
import { sampleMail } from '../../support/sampleMail';
import { eventually, folder, numbered } from '../trigger/rig';

let dovecot: Dovecot, n8n: N8n;

beforeAll(async () => void (dovecot = await startDovecot()));
afterEach(() => n8n?.close());
afterAll(() => dovecot?.close());

async function getMany(protocol: 'imap' | 'pop3', credential: object, parameters = {}) {
	const type = protocol === 'imap' ? 'mailroomImapApi' : 'mailroomPop3Api';
	const credentials = [await n8n.createCredential(type, credential)];
	return n8n.run([
		{ type: 'mailroom', credentials, parameters: { authentication: protocol, ...parameters } },
	]);
}

test("n8n's network policy refuses a server on loopback before any connection", async () => {
	n8n = await startN8n({ env: { N8N_SSRF_PROTECTION_ENABLED: 'true' } });
	for (const protocol of ['imap', 'pop3'] as const) {
		const proxy = await startProxy(dovecot.ports[`${protocol}s`]);
		try {
			for (const host of ['127.0.0.1', 'localhost']) {
				const credential = dovecot.user().credential(protocol, { host, port: proxy.port });
				expect((await getMany(protocol, credential)).error.context.code).toBe('HOST_BLOCKED');
			}
			expect(proxy.connections).toBe(0);
		} finally {
			await proxy.close();
		}
	}
});

test('emails that would not fit the heap fail the node, and stay on the server', async () => {
	n8n = await startN8n({ env: { NODE_OPTIONS: `${LOOPBACK_ONLY} --max-old-space-size=512` } });
	const text = `<p>${'Grüße für 12 € '.repeat(50)}</p>\r\n`.repeat(5000);
	const headers = { 'Content-Type': 'text/html; charset=utf-8' };
	const user = dovecot.user();
	// n8n stores equal texts once, so each is another.
	user.write(numbered(50).map((subject) => sampleMail(subject, { text: subject + text, headers })));
	const get = (parameters: object) =>
		getMany('imap', user.credential('imap'), { output: 'full', ...parameters });

	expect((await get({ afterReceive: 'delete' })).error.context.code).toBe('OUTPUT_TOO_LARGE');
	expect(await user.subjects()).toHaveLength(50);
	const uid = Array.from({ length: 50 }, (_, index) => index + 1).join();
	expect((await get({ operation: 'get', uid })).error.context.code).toBe('OUTPUT_TOO_LARGE');
	expect((await get({ limit: 1, output: 'table' })).json()).toHaveLength(1);

	const credentials = [await n8n.createCredential('mailroomImapApi', user.credential('imap'))];
	const parameters = {
		operation: 'get',
		uid: '={{ $json.number }}',
		folder: folder('INBOX'),
		output: 'full',
	};
	const loop = await n8n.run(
		[
			{ type: 'splitInBatches', typeVersion: 3, name: 'Loop', after: ['Start', 'Get'] },
			{ type: 'mailroom', name: 'Get', credentials, parameters, after: [['Loop', 1]] },
		],
		uid.split(',').map((number) => ({ json: { number } })),
	);
	expect(loop.error.context.code).toBe('OUTPUT_TOO_LARGE');
	expect(loop.runs('Get').length).toBeGreaterThan(1);

	// A trigger's batch that is too large goes on one email at a time.
	const trigger = await n8n.createWorkflow([
		{
			type: 'mailroomTrigger',
			credentials,
			parameters: {
				startFrom: 'beginning',
				output: 'full',
				afterSuccess: 'delete',
				options: { batchSize: 50, retryDelay: 1 },
			},
		},
	]);
	await user.imap(async (client) => {
		await client.mailboxOpen('INBOX');
		await client.messageDelete('11:*');
	});
	await trigger.publish();
	await eventually(async () => expect(await user.subjects()).toEqual([]));
	expect(await trigger.executions('crashed')).toEqual([]);
});

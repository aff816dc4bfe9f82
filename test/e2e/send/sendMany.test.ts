import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { simpleParser } from 'mailparser';

import { binary } from '../../support/n8n';
import { runAgent } from '../../support/n8n/agent';
import { startPop3Server } from '../../support/pop3Server';
import { addresses, FROM, rows, useN8n } from './setup';

const lab = useN8n();

test('sends a mail for each item, with its binary and a file from the directory', async () => {
	const { server, send } = await lab.smtp();
	const attachmentDirectory = lab.n8n.filesFolder;
	await writeFile(join(attachmentDirectory, 'Terms, 2027.txt'), 'Terms');
	const json = {
		To: '"Lee, Bo" <bo@example.test>; cy@example.test',
		BCC: 'audit@example.test',
		Subject: '請求書',
		'Content-Type': 'text/html',
		Message: '<p>こんにちは</p><img src="cid:logo">',
		Attachments: 'invoice.pdf, Terms, 2027.txt',
		'X-Order': 1042,
	};
	const files = {
		data: binary('%PDF', 'invoice.pdf'),
		logo: binary('PNG', 'logo.png', 'image/png'),
	};
	const options = {
		attachmentDirectory,
		encoding: 'ISO-2022-JP',
		headerList: 'X-Order',
		trace: true,
	};

	const run = await lab.n8n.run(
		[send({ options })],
		[{ json, binary: files }, { json: { To: '' } }],
	);

	const mail = await simpleParser(server.mails[0].raw);
	expect(run.json()).toEqual([
		{
			status: 'sent',
			messageId: mail.messageId,
			to: '"Lee, Bo" <bo@example.test>, cy@example.test',
			accepted: ['bo@example.test', 'cy@example.test', 'audit@example.test'],
			rejected: [],
			response: '250 OK',
		},
		expect.objectContaining({ status: 'skipped' }),
	]);
	expect([mail.subject, mail.text?.trim(), mail.headers.get('x-order')]).toEqual([
		'請求書',
		'こんにちは',
		'1042',
	]);
	expect(mail.attachments.map(({ filename, content }) => `${filename}:${content}`)).toEqual([
		'logo.png:PNG',
		'invoice.pdf:%PDF',
		'Terms, 2027.txt:Terms',
	]);
	expect(lab.n8n.log).toContain('C: AUTH PLAIN ***');
	expect(lab.n8n.log).toContain('2 emails: 1 sent, 1 skipped');
});

test('500 rows from expressions share three connections and logins', async () => {
	const { server, send } = await lab.smtp();
	const names = Array.from({ length: 500 }, (_, n) => `r${n}`);
	const parameters = {
		to: '={{ $json.to }}',
		subject: '=Hi {{ $json.subject }}',
	};

	const run = await lab.n8n.run([send(parameters)], rows(...names));

	expect(run.json().map(({ to }) => to)).toEqual(names.map((name) => `${name}@example.test`));
	expect(server.recipients()).toEqual(addresses(...names));
	expect(String(server.mails.find(({ to }) => to[0] === 'r7@example.test')?.raw)).toContain(
		'Subject: Hi r7\r',
	);
	expect(server.stats.connections).toBe(3);
});

test.each([
	['a missing binary', 'data', {}, 'ATTACHMENT_MISSING'],
	[
		'a path that n8n does not allow',
		'package.json',
		{ attachmentDirectory: process.cwd() },
		'ATTACHMENT_NOT_ALLOWED',
	],
])('%s stops the node with nothing sent', async (_, attachments, options, code) => {
	const { server, send } = await lab.smtp();
	const items = [...rows('a'), { json: { to: 'b@example.test', attachments } }];

	const { error } = await lab.n8n.run([send({ options })], items);

	expect(error).toMatchObject({ context: { code, itemIndex: 1 } });
	expect(error.description).toContain('Nothing was sent.');
	expect(server.stats.connections).toBe(0);
});

test('one refused recipient of three is an error, or partial with Skip Unsendable', async () => {
	const { send } = await lab.smtp({
		onRecipient: (to) => (to.startsWith('b') ? '550 5.1.1 No' : ''),
	});
	const items = [{ json: { to: addresses('a', 'b', 'c'), subject: 'Hi' } }];

	const { error } = await lab.n8n.run([send()], items);
	const skipping = await lab.n8n.run([send({ options: { skipUnsendable: true } })], items);

	expect(error.context.code).toBe('RECIPIENT_REFUSED');
	expect(error.description).toContain('did go to a@example.test, c@example.test');
	expect(skipping.json()).toMatchObject([
		{ status: 'partial', rejected: [{ address: 'b@example.test', code: 550 }] },
	]);
	expect(skipping.hints()).toEqual(['Not sent, or not to every recipient: item 0']);
});

test('a connection fault sends every item to the error output', async () => {
	const { server, send } = await lab.smtp();
	await server.stop();

	const run = await lab.n8n.run([send({}, { onError: 'continueErrorOutput' })], rows('a', 'b'));

	expect(run.json('mailroomSend', 0)).toEqual([]);
	expect(run.json('mailroomSend', 1).map(({ details }) => details.code)).toEqual([
		'CONNECT_FAILED',
		'CONNECT_FAILED',
	]);
});

test('a dry run gives the .eml and uses up no key', async () => {
	const { server, send } = await lab.smtp();
	const workflow = await lab.n8n.createWorkflow([
		send({ options: { dryRun: true, idempotencyKey: 'k' } }),
	]);

	const [item] = (await workflow.run(rows('a'))).items();
	expect(item.json.status).toBe('dryRun');
	expect((await simpleParser(await lab.n8n.download(item.binary!.data))).subject).toBe('a');
	expect(server.stats.connections).toBe(0);

	await workflow.edit(({ nodes }) => void (nodes[1].parameters.options.dryRun = false));
	expect((await workflow.run()).json()).toMatchObject([{ status: 'sent' }]);
});

test("sends with n8n's own credential, and after a POP3 sign-in", async () => {
	const pop3 = await startPop3Server({ security: 'none' });
	const { server, credential } = await lab.smtp({
		security: 'none',
		server: { authOptional: true },
	});
	const { host, port, user, password } = server.credential;
	const builtIn = await lab.n8n.createCredential('smtp', {
		host,
		port,
		user,
		password,
		secure: false,
	});
	const afterPop = await lab.n8n.createCredential(credential.type, {
		...server.credential,
		user: pop3.user,
		password: pop3.credential().password,
		login: 'popBeforeSmtp',
		popHost: host,
		popPort: pop3.port,
		popSecurity: 'none',
	});
	const type = 'mailroomSend';

	await lab.n8n.run(
		[{ type, credentials: [builtIn], parameters: { authentication: 'builtIn', from: FROM } }],
		rows('a'),
	);
	await lab.n8n.run([{ type, credentials: [afterPop], parameters: { from: FROM } }], rows('b'));
	await pop3.stop();

	expect(server.recipients()).toEqual(addresses('a', 'b'));
	expect(server.stats.logins).toBe(1);
	expect(pop3.logins).toBe(1);
});

test('an AI Agent sends with the node as its tool', async () => {
	const { server, send } = await lab.smtp();
	const parameters = { to: "={{ $fromAI('to') }}", message: 'Hello' };
	const tool = send(parameters, { type: 'mailroomSendTool', name: 'Send' });

	const results = await runAgent(
		lab.n8n,
		[tool],
		addresses('a', 'b').map((to) => ['Send', { to }]),
	);

	expect(results).toMatchObject([[{ status: 'sent' }], [{ status: 'sent' }]]);
	expect(server.recipients()).toEqual(addresses('a', 'b'));
});

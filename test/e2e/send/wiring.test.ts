import { simpleParser } from 'mailparser';

import { type Dovecot, startDovecot } from '../../support/dovecot';
import { binary, type NodeSpec } from '../../support/n8n';
import { runAgent } from '../../support/n8n/agent';
import { waitFor } from '../../support/waitFor';
import { addresses, FROM, rows, useN8n } from './setup';

const lab = useN8n();
let dovecot: Dovecot;

const DRAFTS = `namespace inbox {
	inbox = yes
	mailbox Entwurf {
		auto = create
		special_use = \\Drafts
	}
}`;

beforeAll(async () => void (dovecot = await startDovecot(DRAFTS)));
afterAll(() => dovecot?.close());

const webForm = (number: number) =>
	`From: form@example.test
Reply-To: ann@example.test
Auto-Submitted: auto-generated
Message-ID: <${number}@example.test>
Subject: Order ${number}
Content-Type: multipart/related; boundary=b

--b
Content-Type: text/html

<b>Broken</b><img src="cid:pic@x">
--b
Content-Type: image/png; name=pic.png
Content-ID: <pic@x>

PNG
--b--
`.replaceAll('\n', '\r\n');

async function mailbox(...mails: string[]) {
	const user = dovecot.user();
	user.write(mails);
	return { user, imap: await lab.n8n.createCredential('mailroomImapApi', user.credential('imap')) };
}

/** Drops every field and file, as an AI Agent does. */
const replacing = (name: string, jsonOutput: string): NodeSpec => ({
	type: 'set',
	name,
	typeVersion: 3.4,
	parameters: { mode: 'raw', jsonOutput },
});

test('behind a node that drops the email, web forms are answered up to the limit, and forwarded whole', async () => {
	const { server, send, credential } = await lab.smtp();
	const { user, imap } = await mailbox(webForm(1), webForm(2));
	const reply = {
		operation: 'reply',
		contentType: 'markdown',
		message: '={{ $json.output }}',
		options: { markAnswered: true, repliesPerHour: 1, skipUnsendable: true },
	};
	const workflow = await lab.n8n.createWorkflow([
		{ type: 'mailroomTrigger', credentials: [imap], parameters: { startFrom: 'beginning' } },
		replacing('Model', '{ "output": "**Sorry**" }'),
		send(reply, { name: 'Reply', credentials: [credential, imap] }),
		send({ operation: 'forward', to: 'boss@example.test' }, { name: 'Forward' }),
	]);

	await workflow.publish();
	const executions = await workflow.waitForExecutions(2, 'success');
	await workflow.unpublish();

	const replies = executions.flatMap((execution) => execution.json('Reply'));
	expect(replies.map(({ status, reason }) => reason ?? status).sort()).toEqual([
		'loopGuard',
		'sent',
	]);
	expect(server.recipients()).toEqual(addresses('ann', 'boss', 'boss'));
	const mailTo = (name: string) =>
		simpleParser(server.mails.find(({ to }) => to[0].startsWith(name))!.raw, {
			keepCidLinks: true,
		});
	expect((await mailTo('ann')).html).toContain('<strong>Sorry</strong>');
	expect(await mailTo('boss')).toMatchObject({
		html: expect.stringContaining('<b>Broken</b><img src="cid:pic@x">'),
		attachments: [{ cid: 'pic@x' }],
	});
	expect((await user.messages()).filter(({ flags }) => flags.includes('\\Answered'))).toHaveLength(
		1,
	);
});

test('an email that a workflow gets itself has each different reply, and an identical one once', async () => {
	const { server, send } = await lab.smtp();
	const { imap } = await mailbox(webForm(1));
	const path = crypto.randomUUID();
	const workflow = await lab.n8n.createWorkflow([
		{
			type: 'webhook',
			typeVersion: 2,
			webhookId: path,
			parameters: { path, responseMode: 'lastNode' },
		},
		{ type: 'mailroom', credentials: [imap] },
		send({ operation: 'reply', message: "={{ $('webhook').item.json.query.say }}" }),
	]);

	await workflow.publish();
	const results: any[] = [];
	for (const say of ['Reboot', 'Do not reboot', 'Do not reboot']) {
		results.push(await (await fetch(`${lab.n8n.url}/webhook/${path}?say=${say}`)).json());
	}
	await workflow.unpublish();

	expect(results.map(({ status }) => status)).toEqual(['sent', 'sent', 'alreadySent']);
	expect(server.mails).toHaveLength(2);
});

test('an agent finds an email, drafts a reply and forwards it, and the draft is sent later', async () => {
	const { server, send, credential } = await lab.smtp();
	const { user, imap } = await mailbox(webForm(1), webForm(2));
	const credentials = [credential, imap];
	const messageId = "={{ $fromAI('messageId') }}";
	const tool = (name: string, parameters: object) =>
		send({ messageId, ...parameters }, { type: 'mailroomSendTool', name, credentials });

	const [, [drafted], [forwarded]] = await runAgent(
		lab.n8n,
		[
			{
				type: 'mailroomTool',
				name: 'Search',
				credentials: [imap],
				parameters: { output: 'compact' },
			},
			tool('Draft', {
				operation: 'reply',
				saveTo: 'drafts',
				message: "={{ $fromAI('text') }}",
				options: { cc: "={{ $fromAI('cc', 'Optional', 'string', '') }}" },
			}),
			tool('Forward', { operation: 'forward', to: "={{ $fromAI('to') }}", message: 'See below' }),
		],
		[
			['Search', {}],
			['Draft', { messageId: '<2@example.test>', text: 'A new one is on its way' }],
			['Forward', { messageId: '<2@example.test>', to: 'boss@example.test' }],
		],
	);
	expect(drafted).toMatchObject({ status: 'draft', to: 'ann@example.test' });
	expect(forwarded).toMatchObject({ status: 'sent', accepted: ['boss@example.test'] });
	expect(await simpleParser(server.mails[0].raw, { keepCidLinks: true })).toMatchObject({
		subject: 'Fwd: Order 2',
		html: expect.stringMatching(/See below[^]*<b>Broken<\/b>/),
		attachments: [{ cid: 'pic@x' }],
	});

	const run = await lab.n8n.run(
		[send({ operation: 'sendExisting' }, { credentials })],
		[{ json: drafted }],
	);

	expect(run.json()).toMatchObject([{ status: 'sent', messageId: drafted.messageId }]);
	const answer = await simpleParser(server.mails[1].raw);
	expect(answer).toMatchObject({ subject: 'Re: Order 2', inReplyTo: '<2@example.test>' });
	expect(answer.headers.has('auto-submitted')).toBe(false);
	expect(await user.messages('Entwurf')).toEqual([]);
});

test("a typo stops the node, an earlier node's binary is attached, and a dry run's file goes only to a tester", async () => {
	const { server, send } = await lab.smtp();
	const nodes = (message: string) => [
		replacing('Row', '{ "name": "Ann" }'),
		send(
			{
				to: 'ann@example.test',
				bcc: 'audit@example.test',
				message,
				attachments: "={{ $('Start').item.binary.data }}",
				options: { dryRun: true },
			},
			{ name: 'Write' },
		),
		send({ operation: 'sendExisting', options: { testRecipient: 'me@example.test' } }),
	];
	const items = [{ json: {}, binary: { data: binary('%PDF', 'invoice.pdf') } }];

	const { error } = await lab.n8n.run(nodes('=Dear {{ $json.nmae }}'), items);
	const run = await lab.n8n.run(nodes('=Dear {{ $json.name }}'), items);

	const unguarded = [...nodes('Hi').slice(0, 2), send({ operation: 'sendExisting' })];

	expect((await lab.n8n.run(unguarded, items)).error.message).toContain('from a dry run');
	expect(error.message).toMatch(/'Message'.*"nmae".*"name"/);
	expect(run.json('Write')[0].preview).toMatchObject({
		message: 'Dear Ann',
		attachments: 'invoice.pdf',
	});
	expect(server.recipients()).toEqual(addresses('me'));
	expect(String((await simpleParser(server.mails[0].raw)).attachments[0].content)).toBe('%PDF');
});

test('in the editor, a loop that failed in another node does not send its first passes again', async () => {
	const { server, send } = await lab.smtp();
	const workflow = await lab.n8n.createWorkflow([
		{ type: 'splitInBatches', name: 'Loop', typeVersion: 3, after: ['Start', 'Send'] },
		{
			...replacing('Row', "={{ $json.subject === 'bad' ? 'not JSON' : JSON.stringify($json) }}"),
			after: [['Loop', 1]],
		},
		send({}, { name: 'Send' }),
	]);

	expect((await workflow.run(rows('a', 'b', 'bad'))).status).toBe('error');
	await workflow.run(rows('a', 'b', 'c'));
	expect(server.recipients()).toEqual(addresses('a', 'b', 'c'));

	await workflow.run(rows('a', 'b', 'c', 'd'));
	expect(server.recipients()).toEqual(addresses('a', 'b', 'c', 'd'));
});

const loop = { type: 'splitInBatches', name: 'Loop', typeVersion: 3, after: ['Start', 'Send'] };
const inLoop = { name: 'Send', after: [['Loop', 1]] } as Partial<NodeSpec>;

test('in the editor, a corrected loop with Skip Unsendable sends only what is missing', async () => {
	const { server, send } = await lab.smtp();
	const node = send({ options: { skipUnsendable: true } }, inLoop);
	const workflow = await lab.n8n.createWorkflow([loop, node]);

	await workflow.run(rows('no body', 'a', 'a', 'c'));
	await workflow.run(rows('b'));
	await workflow.run(rows('b', 'a', 'a', 'a', 'c'));

	expect(server.recipients()).toEqual(addresses('a', 'a', 'a', 'b', 'c'));
});

test('in the editor, a list with a blank row goes each time', async () => {
	const { server, send } = await lab.smtp();
	const workflow = await lab.n8n.createWorkflow([send()]);
	await workflow.run([...rows('a'), { json: { to: '' } }]);
	await workflow.run();
	expect(server.recipients()).toEqual(addresses('a', 'a'));
});

test('a loop over two invoices of one email answers each, and neither again at a redelivery', async () => {
	const { server, send } = await lab.smtp();
	const { imap } = await mailbox(webForm(1));
	const code = (name: string, jsCode: string) => ({
		type: 'code',
		typeVersion: 2,
		name,
		parameters: { jsCode },
	});
	const workflow = await lab.n8n.createWorkflow([
		{
			type: 'mailroomTrigger',
			name: 'Mail',
			credentials: [imap],
			parameters: { startFrom: 'beginning', options: { retryDelay: 1 } },
		},
		code('Invoices', 'return [1, 2].map((number) => ({ json: { number }, pairedItem: 0 }));'),
		{ ...loop, after: ['Invoices', 'Send'] },
		send({ operation: 'reply', message: '=Invoice {{ $json.number }} at {{ $now }}' }, inLoop),
		{
			...code(
				'Book',
				"if ($('Mail').first().json.attempt === 1) throw new Error('Down'); return [];",
			),
			after: [['Loop', 0]],
		},
	]);

	await workflow.publish();
	const [again] = await workflow.waitForExecutions(1, 'success');
	await workflow.unpublish();

	expect(again.json('Send').map(({ status }) => status)).toEqual(['alreadySent', 'alreadySent']);
	expect(server.mails.map(({ raw }) => /Invoice \d/.exec(String(raw))![0])).toEqual([
		'Invoice 1',
		'Invoice 2',
	]);
});

test('at Max Replies per Hour the other replies go, and the node fails', async () => {
	const { server, send } = await lab.smtp();
	const { imap } = await mailbox(webForm(1), webForm(2), 'From: bo@example.test\r\n\r\nHi');
	const { error } = await lab.n8n.run([
		{ type: 'mailroom', credentials: [imap] },
		send({ operation: 'reply', message: 'Thanks', options: { repliesPerHour: 1 } }),
	]);
	expect([error.context.code, server.recipients()]).toEqual([
		'REPLY_LIMIT',
		addresses('ann', 'bo'),
	]);
});

test("an agent cannot forward past the credential's Allowed Recipients", async () => {
	const { server, send } = await lab.smtp();
	const { imap } = await mailbox(webForm(1));
	const data = { ...server.credential, allowedRecipients: '@example.test' };
	const credentials = [await lab.n8n.createCredential('mailroomSmtpApi', data), imap];
	const parameters = {
		operation: 'forward',
		messageId: '<1@example.test>',
		to: "={{ $fromAI('to') }}",
	};

	const [refused] = await runAgent(
		lab.n8n,
		[send(parameters, { type: 'mailroomSendTool', name: 'Forward', credentials })],
		[
			['Forward', { to: 'boss@example.test, eve@other.test' }],
			['Forward', { to: 'boss@example.test' }],
		],
	);

	expect(JSON.stringify(refused)).toContain('may not send to eve@other.test');
	expect(server.recipients()).toEqual(addresses('boss'));
});

test('Allowed Recipients whose expression gives nothing allows nobody', async () => {
	const { server, send } = await lab.smtp();
	const data = { ...server.credential, allowedRecipients: '={{ $vars.ALLOWED }}' };
	const credentials = [await lab.n8n.createCredential('mailroomSmtpApi', data)];
	const email = { to: 'eve@other.test', subject: 'Hi', message: 'Hello' };
	const workflow = await lab.n8n.createWorkflow([send(email, { credentials })]);

	expect((await workflow.run([{ json: {} }])).error.message).toContain('gives nothing');
	expect(server.recipients()).toEqual([]);
});

test('two files of an earlier node go with a comma between them, and cid finds one by its field', async () => {
	const { server, send } = await lab.smtp();
	const files = {
		data: binary('%PDF', 'invoice.pdf'),
		logo: binary('PNG', 'brand.png', 'image/png'),
	};
	const attachments = "={{ $('Start').item.binary.data }}, {{ $('Start').item.binary.logo }}";
	const email = {
		to: 'ann@example.test',
		contentType: 'text/html',
		message: '<img src="cid:logo">',
		attachments,
	};

	await lab.n8n.run(
		[replacing('Row', '{ "name": "Ann" }'), send(email)],
		[{ json: {}, binary: files }],
	);

	expect((await simpleParser(server.mails[0].raw)).attachments).toMatchObject([
		{ filename: 'brand.png', cid: 'logo' },
		{ filename: 'invoice.pdf' },
	]);
});

test('in the editor, the run after a stopped one sends the rest', async () => {
	let release = () => {};
	const held = new Promise<void>((resolve) => (release = resolve));
	let isHeld = false;
	const { server, send } = await lab.smtp({
		onMail: ({ to }) => (to[0].startsWith('b') && (isHeld = true) ? held : undefined),
	});
	const workflow = await lab.n8n.createWorkflow([send({ options: { connections: 1 } })]);

	const id = await workflow.start(rows('a', 'b', 'c', 'd'));
	await waitFor(() => isHeld);
	await lab.n8n.executions.stop(id);
	release();
	await workflow.run();

	expect(server.recipients()).toEqual(addresses('a', 'b', 'c', 'd'));
});

test('fields in a text give what n8n itself makes of them', async () => {
	const { send } = await lab.smtp();
	const values = ['Ann', ' $& {{ 1 }} \\n ', '=1+1', '', 0, 1.5, null, true, ['a', 'b']];
	const items = values.map((value) => ({ json: { name: value, 'Last Name': 'Lée' } }));
	const previews = async (message: string, binaryMode: string) => {
		const node = send({ to: 'ann@example.test', message, options: { dryRun: true } });
		const workflow = await lab.n8n.createWorkflow([node]);
		await workflow.edit(({ settings }) => void Object.assign(settings, { binaryMode }));
		return (await workflow.run(items)).json().map(({ preview }) => preview.message);
	};
	for (const [binaryMode, text] of [
		['separate', '=Dear {{ $json.name }} {{$json["Last Name"]}},\r\n\t"a" `${b}` } <i>&amp;</i>\n'],
		['separate', "= {{ $json['Last Name'] }}{{ $json.name }}}} \\n \\\\"],
		['separate', "=Dear {{ $json.name }} {{ $JSON['Last Name'] }}"],
		['combined', '=={{ $json.name }} }} { {{ $json.name }}'],
	]) {
		// Parentheses leave the expression to n8n.
		expect(await previews(text, binaryMode)).toEqual(
			await previews(text.replace('$json.name', '($json.name)'), binaryMode),
		);
	}
});

test('a person answers their own sent email, and one key for all rows is refused', async () => {
	const { server, send } = await lab.smtp();
	const { imap } = await mailbox(
		`From: ${FROM}\r\nTo: ann@example.test\r\nSubject: Offer\r\n\r\nHi`,
	);
	const options = { cc: 'boss@example.test', subject: '[#7] Offer' };
	const reply = { operation: 'reply', writtenBy: 'person', message: 'Any news?', options };

	await lab.n8n.run([{ type: 'mailroom', credentials: [imap] }, send(reply)]);
	const { error } = await lab.n8n.run([send({ options: { idempotencyKey: 'k' } })], rows('a', 'b'));

	expect(error.message).toContain("same 'Idempotency Key'");
	expect(server.recipients()).toEqual(addresses('ann', 'boss'));
	const { subject, headers } = await simpleParser(server.mails[0].raw);
	expect([subject, headers.has('auto-submitted')]).toEqual(['[#7] Offer', false]);
});

test('a mistyped Subject, Attachments, From or Dry Run stops the node, as do rows of Name and Email', async () => {
	const { server, send } = await lab.smtp();
	const typo = '={{ $json.Nmae }}';
	const email = { to: '={{ $json.Email }}', subject: 'Hi', message: 'Hello' };
	const cases: Record<string, object> = {
		Subject: { ...email, subject: typo },
		Attachments: { ...email, attachments: typo },
		'From Email': { ...email, from: typo },
		'Dry Run': { ...email, options: { dryRun: typo } },
	};
	const items = [{ json: { Name: 'Ann Lee', Email: 'ann@example.test' } }];

	for (const [label, parameters] of Object.entries(cases)) {
		const { error } = await lab.n8n.run([send(parameters)], items);
		expect(error.message).toMatch(new RegExp(`'${label}'.*"Nmae".*"Name"`));
	}
	const { error } = await lab.n8n.run([send()], items);

	expect(error.description).toContain('{{ $json.Email }}');
	expect(server.stats.connections).toBe(0);
});

test('an empty cell is fine in Cc, and makes its item invalid in Subject or in To beside a Bcc', async () => {
	const { server, send } = await lab.smtp();
	const [to, cc, subject] = ['to', 'cc', 'subject'].map((name) => `={{ $json.${name} }}`);
	const options = { skipUnsendable: true };
	const node = send({ to, cc, subject, bcc: 'audit@example.test', message: 'Hello', options });

	const run = await lab.n8n.run(
		[node],
		[
			{ to: 'a@example.test', cc: 'copy@example.test', subject: 'A' },
			{ to: 'b@example.test', subject: 'B' },
			{ to: 'c@example.test', cc: '' },
			{ to: '', subject: 'D' },
		].map((json) => ({ json })),
	);

	expect(run.json()).toMatchObject([
		{ status: 'sent' },
		{ status: 'sent' },
		{ reason: 'invalid', response: expect.stringContaining("'Subject' is empty") },
		{ reason: 'invalid', response: expect.stringContaining("'To Email' is empty") },
	]);
	expect(server.recipients()).toEqual(addresses('a', 'b', 'copy', 'audit', 'audit'));
});

test("a workflow that was stored with Input Fields sends its items, not the node's leftover fields", async () => {
	const { server, send } = await lab.smtp();
	const stored = { source: 'input', to: 'old@example.test', subject: '={{ $json.gone }}' };
	await lab.n8n.run([send(stored)], rows('a', 'b'));
	expect(server.recipients()).toEqual(addresses('a', 'b'));
});

test("a workflow's reply goes to an email's recipients only from Sent, and else where To Email says", async () => {
	const { server, send } = await lab.smtp();
	const email = (head: string) => `${head}\r\nSubject: Offer\r\n\r\nHi`;
	const { user, imap } = await mailbox(
		email(`From: ${FROM}\r\nTo: victim@example.test`),
		email('To: victim@example.test'),
		email('From: no-reply@example.test'),
	);
	user.write([email(`From: ${FROM}\r\nTo: ann@example.test`)], { folder: 'Sent' });
	const answer = async (folder: string, options = {}) => {
		const get = { type: 'mailroom', credentials: [imap], parameters: { folder } };
		const run = await lab.n8n.run([get, send({ operation: 'reply', message: 'News?', options })]);
		return run.json().map(({ status, reason }) => reason ?? status);
	};

	expect(await answer('INBOX')).toEqual(Array(3).fill('loopGuard'));
	expect(await answer('Sent')).toEqual(['sent']);
	expect(await answer('INBOX', { to: 'boss@example.test' })).toEqual(Array(3).fill('sent'));
	expect(server.recipients()).toEqual(addresses('ann', 'boss', 'boss', 'boss'));
});

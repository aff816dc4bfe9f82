import { NodeHelpers } from 'n8n-workflow';

import { file, statuses, useSendNode } from './sendHost';
import { MailroomSend } from '../../../nodes/MailroomSend/MailroomSend.node';

const start = useSendNode();
const ann = { name: 'Ann', email: 'ann@example.test', test: true };
const written = { to: '={{ $json.email }}', subject: 'Hi', message: '=Dear {{ $json.name }}' };
const typo = '={{ $json.nmae }}';

test.each([
	[{ message: '=Dear {{ $json.nmae }}' }, 'Message'],
	[{ subject: typo }, 'Subject'],
	[{ from: typo }, 'From Email'],
	[{ to: typo, bcc: 'b@example.test' }, 'To Email'],
	[{ cc: typo }, 'CC Email'],
	[{ attachments: typo }, 'Attachments'],
	[{ headers: '={"X-Name": "{{ $json.nmae }}"}' }, 'Headers'],
	[{ options: { dryRun: typo } }, 'Dry Run'],
	[{ options: { testRecipient: typo } }, 'Test Recipient'],
	[{ options: { unsubscribeUrl: '=https://example.test/{{ $json.nmae }}' } }, 'Unsubscribe URL'],
	[{ options: { idempotencyKey: typo, skipUnsendable: true } }, 'Idempotency Key'],
	[{ operation: 'reply', options: { replyAll: typo } }, 'Reply All'],
	[{ operation: 'forward', message: typo }, 'Message'],
])('the mistyped field in %j is named before anything happens', async (parameters, label) => {
	const { run, server } = await start();
	await expect(run([ann], { ...written, ...parameters })).rejects.toThrow(
		new RegExp(`'${label}'.*"nmae".*"name"`),
	);
	expect(server.stats.connections).toBe(0);
});

test.each([
	[{ to: '={{ $json.cell }}', bcc: 'b@example.test' }, 'b@example.test', 'skipped'],
	[
		{ to: '={{ $json.cell }}, {{ $json.cell }}', bcc: 'b@example.test' },
		'b@example.test',
		'skipped',
	],
	[{ subject: '={{ $json.cell }}' }, 'Hi', 'skipped'],
	[{ message: '={{ $json.cell }}' }, 'Hi', 'skipped'],
	[{ options: { dryRun: '={{ $json.cell }}' } }, false, 'skipped'],
	[{ options: { readReceipt: '={{ $json.cell }}' } }, true, 'skipped'],
	[{ options: { testRecipient: '={{ $json.cell }}' } }, 'me@example.test', 'skipped'],
	[
		{ options: { testRecipient: '={{ $json.cell }}, {{ $json.cell }}' } },
		'me@example.test',
		'skipped',
	],
	[{ options: { attachmentDirectory: '=/files/{{ $json.cell }}' } }, 'ann', 'sent'],
	[{ subject: "={{ $json.cell ?? '' }}" }, 'Hi', 'sent'],
	[{ message: '=Dear {{ $json.cell }}' }, 'Ann', 'sent'],
	[{ cc: '={{ $json.cell }}' }, 'b@example.test', 'sent'],
])(
	'with %j, a cell that one item fills (%s) and one lacks is %s',
	async (given: any, cell, status) => {
		const { run } = await start();
		const options = { skipUnsendable: true, ...given.options };
		const results = await run([{ ...ann, cell }, ann], { ...written, ...given, options });
		expect(statuses(results)).toEqual(['sent', status]);
		expect(results[1].reason).toBe(status === 'skipped' ? 'invalid' : undefined);
	},
);

test('an empty cell does not widen Attachment Directory to the directory above', async () => {
	const { run } = await start();
	const options = { attachmentDirectory: '=/files/{{ $json.customer }}' };
	await expect(
		run([{ ...ann, customer: '' }], { ...written, attachments: 'invoice.pdf', options }),
	).rejects.toThrow("in 'Attachment Directory' gives nothing");
});

test('a Dry Run that is on for only some items sends none', async () => {
	const { run, server } = await start();
	const parameters = { ...written, options: { dryRun: '={{ $json.test }}' } };
	const items = [{ ...ann, test: false }, ann];
	await expect(run(items, parameters)).rejects.toThrow('off for item 0');
	await run(items, parameters, { continueOnFail: true });
	expect(server.mails).toEqual([]);
});

test('an expression that was typed in Fixed mode does not go out as text', async () => {
	const { run } = await start();
	await expect(run([ann], { ...written, message: 'Dear\n{{ $json.name }}' })).rejects.toThrow(
		"'Message' is in Fixed mode, so {{ $json.name }} is not filled in",
	);
});

describe('where the email comes from', () => {
	const row = { to: 'row@example.test', cc: 'cc@example.test', subject: 'Row', message: '*Row*' };
	const typed = { to: 'typed@example.test', subject: 'Typed' };

	test.each([
		[{}, ['cc@example.test', 'row@example.test']],
		[{ source: 'input', ...typed }, ['cc@example.test', 'row@example.test']],
		[{ source: 'parameters', ...typed }, ['typed@example.test']],
		[typed, ['typed@example.test']],
	])('%j sends to %j', async (parameters, recipients) => {
		const { run, server } = await start();
		await run([row], parameters);
		expect(server.recipients()).toEqual(recipients);
	});

	test.each([
		{ from: 'a@example.test', saveTo: 'sent', options: { allowReceived: true, trace: true } },
		{ source: 'input', options: { connections: 1 } },
		{ source: 'parameters', ...typed, contentType: 'text/html', options: { dryRun: true } },
		{ operation: 'reply', message: 'Hi', options: { replyAll: true, includeAutomatic: true } },
		{ operation: 'forward', to: typed.to, options: { includeAutomatic: true, priority: 'low' } },
		{ operation: 'testConnection', options: { trace: true } },
	])('%j from 0.2.0 is whole after n8n has opened and saved it', (stored) => {
		const { description } = new MailroomSend();
		const pass = (values: any, withDefaults: boolean) =>
			NodeHelpers.getNodeParameters(
				description.properties,
				values,
				withDefaults,
				false,
				{ typeVersion: 1 },
				description,
			);
		const source = stored.source === 'input' ? 'input' : undefined;
		expect(pass(pass(stored, true), false)).toEqual({ ...stored, source });
	});

	test('Content Type applies to rows that have none', async () => {
		const { run, lastMail } = await start();
		await run([row], { contentType: 'markdown' });
		expect(await lastMail()).toMatchObject({ html: expect.stringContaining('<em>Row</em>') });
	});

	test('To Email alone does not send blank emails for rows that have a message', async () => {
		const { run } = await start();
		await expect(run([row], { to: typed.to })).rejects.toThrow("'Subject' and 'Message' are empty");
	});

	test('rows with the columns Name and Email are told what to do', async () => {
		const { run } = await start();
		await expect(run([{ Name: 'Ann Lee', Email: ann.email }])).rejects.toMatchObject({
			description: expect.stringContaining("into 'To Email', which makes it {{ $json.Email }}"),
		});
	});

	test.each([
		[{ to: '' }, "'to' is empty"],
		[{ subject: null }, "'subject' is empty"],
		[{ message: ' ' }, "'message' is empty"],
		[{ Attachements: 'a.pdf' }, "but no 'attachments'"],
	])('a row with %j is invalid', async (change, words) => {
		const { run } = await start();
		await expect(run([row, { ...row, ...change }])).rejects.toThrow(words);
	});
});

test('a dry run gives a preview, and says that nothing went', async () => {
	const { prepare } = await start();
	const parameters = {
		...written,
		bcc: 'Bo <b@example.test>',
		attachments: 'data',
		options: { dryRun: true },
	};
	const { run, hints } = prepare([{ json: ann, binary: { data: file('1', 'a.pdf') } }], parameters);
	expect((await run())[0].json.preview).toEqual({
		from: 'shop@example.test',
		to: ann.email,
		cc: '',
		bcc: 'Bo <b@example.test>',
		subject: 'Hi',
		message: 'Dear Ann',
		attachments: 'a.pdf',
	});
	expect(hints).toEqual([
		expect.stringContaining('Nothing was sent'),
		'To: ann@example.test<br>Subject: Hi<br><br>Dear Ann',
	]);
});

test('Test Recipient gets the email alone, learns its recipients, and uses up no key', async () => {
	const { run, server, lastMail } = await start();
	const parameters = { ...written, bcc: 'b@example.test', options: { idempotencyKey: 'k' } };

	await run([ann], {
		...parameters,
		options: { idempotencyKey: 'k', testRecipient: 'me@example.test' },
	});

	const { subject, headers } = await lastMail();
	expect(server.recipients()).toEqual(['me@example.test']);
	expect(subject).toBe('[Test for ann@example.test, b@example.test] Hi');
	expect(headers.get('x-test-bcc')).toBe('b@example.test');
	expect(statuses(await run([ann], parameters))).toEqual(['sent']);
});

test.each([
	[{ message: '<p>Hello</p>' }, ['looks like HTML']],
	[{ message: '<p>Hello</p>', contentType: 'text/html' }, []],
	[{ message: '<p>Hello</p>', contentType: 'markdown' }, ['looks like HTML']],
	[{ message: '**Hello** <ann@example.test>', contentType: 'markdown' }, []],
	[{ message: 'Ann <ann@example.test> says a < b' }, []],
	[{ subject: '', message: '' }, ['no subject and no message']],
	[{ message: '' }, []],
	[{ options: { headerList: 'X-Order' } }, ['names X-Order']],
])('%j gives the hints %j', async (parameters, words) => {
	const { prepare } = await start();
	const { run, hints } = prepare([ann], { ...written, ...parameters });
	await run();
	expect(hints).toEqual(words.map((text) => expect.stringContaining(text)));
});

test.each([
	["$('PDF').item.binary.data", ['a.pdf']],
	["$('PDF').item.binary", ['a.pdf', 'b.pdf']],
	[
		"$('PDF').item.binary.data }}, own, {{ $('PDF').item.binary.more",
		['a.pdf', 'own.pdf', 'b.pdf'],
	],
	["[$('PDF').item.binary.more, 'own']", ['b.pdf', 'own.pdf']],
])('Attachments takes {{ %s }}', async (code, names) => {
	const { run, lastMail } = await start();
	const earlier = [
		{
			name: 'PDF',
			items: [{ json: {}, binary: { data: file('1', 'a.pdf'), more: file('2', 'b.pdf') } }],
		},
		{ name: 'Rows', items: [{ json: ann, binary: { own: file('3', 'own.pdf') } }] },
	];
	await run([], { ...written, attachments: `={{ ${code} }}` }, { earlier });
	expect((await lastMail()).attachments.map(({ filename }) => filename)).toEqual(names);
});

test.each([
	"{{ $('Files').item.binary }}",
	"{{ $('Files').item.binary.data }}, {{ $('Files').item.binary.logo }}",
	"{{ [$('Files').item.binary['logo'], $('Files').item.binary?.data] }}",
])('cid:logo finds the field logo of %s', async (attachments) => {
	const { run, lastMail } = await start();
	const binary = { data: file('1', 'a.pdf'), logo: file('2', 'b.png', 'image/png') };
	const earlier = [
		{ name: 'Files', items: [{ json: {}, binary }] },
		{ name: 'Rows', items: [{ json: ann }] },
	];
	const email = { ...written, contentType: 'html', message: '<img src="cid:logo">' };

	await run([], { ...email, attachments: `=${attachments}` }, { earlier });

	expect((await lastMail()).attachments.map(({ filename, cid }) => [filename, cid])).toEqual([
		['b.png', 'logo'],
		['a.pdf', undefined],
	]);
	await expect(run([], email, { earlier })).rejects.toMatchObject({
		description: expect.stringContaining("{{ $('Node').item.binary.data }}"),
	});
});

test("a row's own field cannot name a file of n8n's store", async () => {
	const { run } = await start();
	const attachments = { id: 'filesystem-v2:other', mimeType: 'application/pdf' };
	await expect(run([{ to: ann.email, attachments }])).rejects.toThrow('a list or an object');
});

test('Markdown shows an image of the item, and attaches nothing else', async () => {
	const { run, lastMail } = await start();
	const item = {
		json: ann,
		binary: { logo: file('1', 'a.png', 'image/png'), secret: file('2', 'b.pdf') },
	};
	const send = (message: string) => run([item], { ...written, contentType: 'markdown', message });

	await send('![Logo](cid:logo) <img src=cid:secret>');

	expect((await lastMail()).attachments.map(({ cid }) => cid)).toEqual(['logo']);
	await expect(send('![](cid:secret)')).rejects.toThrow('not an image');
});

test("each operation's tool tells the model what that operation does", () => {
	const { description } = new MailroomSend();
	const describe = (operation: string) =>
		NodeHelpers.makeDescription({ resource: 'email', operation }, description);
	expect(['sendMany', 'reply', 'forward', 'sendExisting'].map(describe)).toEqual([
		'Send an email in Mailroom Send',
		'Reply to a received email in Mailroom Send',
		'Forward a received email in Mailroom Send',
		'Send a draft or an email file in Mailroom Send',
	]);
});

test("the options' help texts follow n8n's guidelines", () => {
	const { properties } = new MailroomSend().description;
	const options = properties.find(({ name }) => name === 'options')!.options as typeof properties;
	const strays = options.filter(
		({ type, description = '', placeholder = 'e.g.' }) =>
			(type === 'boolean' && !description.startsWith('Whether')) ||
			(type === 'string' && !placeholder.startsWith('e.g.')),
	);
	expect([options.length > 20, strays]).toEqual([true, []]);
});

import { Mailroom } from '../../../nodes/Mailroom/Mailroom.node';
import { KeyLedger } from '../../../nodes/mail/send/keys/KeyLedger';
import { fakeHost } from '../../support/fakeHost';
import { memoryDatabase } from '../../support/MemoryStore';
import rowsOf030 from './rowsOf030.json';
import { file, received, statuses, useSendNode } from './sendHost';

const start = useSendNode();
const reply = (options = {}, more = {}) => ({
	operation: 'reply',
	message: 'Thanks',
	options,
	...more,
});
const forward = (options = {}) => ({
	operation: 'forward',
	to: 'boss@example.test',
	message: 'a < b',
	options,
});

const QUESTION = `From: "Form, Web" <form@example.test>
Reply-To: Ann <ann@example.test>
To: SHOP@example.test, bo@example.test
Cc: ann@example.test, cy@example.test
Subject: AW: Re: =?utf-8?q?Order=0D=0A1?=
Message-ID: <2@example.test>
References: <1@example.test>

Is <script> fine?
`;

const WITH_FILES = `From: ann@example.test
Subject: Fwd: Scan
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/html

<b>Look</b><img src="cid:pic@x"><img src="cid:ours">
--b
Content-Type: image/png; name=pic.png
Content-ID: <pic@x>

PNG
--b
Content-Type: application/pdf; name="a, b.pdf"

PDF
--b--
`;

describe.each(['table', 'full'])('from a %s item', (output) => {
	test('a reply goes to Reply-To, in the thread', async () => {
		const { run, server, lastMail } = await start();
		await run([await received(QUESTION, output)], reply());

		const mail = await lastMail();
		expect(server.recipients()).toEqual(['ann@example.test']);
		expect(mail).toMatchObject({
			subject: 'Re: Order 1',
			inReplyTo: '<2@example.test>',
			references: ['<1@example.test>', '<2@example.test>'],
			text: 'Thanks\n',
		});
		expect(mail.headers.get('auto-submitted')).toBe('auto-replied');
	});

	test('Reply All leaves us out, and the quote is escaped', async () => {
		const { run, server, lastMail } = await start();
		await run(
			[await received(QUESTION, output)],
			reply({ replyAll: true, quoteOriginal: true }, { contentType: 'text/html' }),
		);

		const { html, text } = await lastMail();
		expect(server.mails[0].to).toEqual(['ann@example.test', 'bo@example.test', 'cy@example.test']);
		expect(html).not.toContain('<script>');
		expect(text).toContain('> Is <script> fine?');
	});

	test("a forward keeps the mail's files, and takes no other", async () => {
		const { run, lastMail } = await start();
		const item = await received(WITH_FILES, output);
		item.binary!.ours = file('private', 'private.pdf');
		await run([item], forward());

		const { subject, attachments, text } = await lastMail();
		expect(subject).toBe('Fwd: Scan');
		expect(text).toMatch(/^a < b\s+-+ Forwarded message -+\nFrom: ann@example.test[^]*Look/);
		expect(
			attachments.map(({ filename, content, cid }) => [filename, String(content), cid]),
		).toEqual([
			['pic.png', 'PNG', output === 'full' ? 'pic@x' : undefined],
			['a, b.pdf', 'PDF', undefined],
		]);
	});
});

test.each([
	'Auto-Submitted: auto-replied',
	'List-Id: <list.example.test>',
	'X-Failed-Recipients: x@example.test',
])('a mail with %s is not answered by default', async (header) => {
	const { run } = await start();
	const item = await received(`${header}\n${QUESTION}`);
	expect(await run([item], reply())).toMatchObject([{ status: 'skipped' }]);
	expect(await run([item], reply({ includeAutomatic: true }))).toMatchObject([{ status: 'sent' }]);
});

test('two workflows cannot answer each other', async () => {
	const { run, server } = await start();
	await run([await received(QUESTION)], reply());
	expect(await run([await received(server.mails[0].raw)], reply())).toMatchObject([
		{ status: 'skipped' },
	]);
});

test("a forward passes other forwarders but not its own again, and a person's answer to it does", async () => {
	const { run, server, lastMail } = await start();
	const pass = async (raw: string | Buffer, instance: string) =>
		(await run([await received(raw)], forward(), { instance }))[0].status;

	await pass(QUESTION, 'A');
	const { references, messageId } = await lastMail();
	expect(await pass(server.mails[0].raw, 'A')).toBe('skipped');
	expect(await pass(server.mails[0].raw, 'B')).toBe('sent');
	expect(await pass(server.mails[1].raw, 'A')).toBe('skipped');
	const answer = `From: boss@example.test\nReferences: ${[references, messageId].flat().join(' ')}\n\nOK`;
	expect(await pass(answer, 'A')).toBe('sent');
	expect(await pass(`Auto-Submitted: auto-replied\n${answer}`, 'A')).toBe('skipped');
	expect(await pass(`X-Failed-Recipients: boss@example.test\n${QUESTION}`, 'A')).toBe('skipped');
});

test('a forward attaches the original, and says so when the files are gone', async () => {
	const { run, lastMail } = await start();
	const original = WITH_FILES.replaceAll('\n', '\r\n');
	const item = await received(original, 'table', { includeRaw: true });

	await run([item], forward({ attachOriginal: true }));

	expect((await lastMail()).attachments.map(({ content }) => String(content))).toEqual([original]);
	for (const attachOriginal of [true, false]) {
		await expect(run([item.json], forward({ attachOriginal }))).rejects.toMatchObject({
			context: { code: 'ATTACHMENT_MISSING' },
		});
	}
});

test('outside the editor, an identical reply goes once', async () => {
	const { run } = await start();
	const item = await received(QUESTION);
	const results = [];
	for (const mode of ['manual', 'trigger', 'trigger', 'manual'])
		results.push(...(await run([item], reply(), { mode })));
	expect(statuses(results)).toEqual(['sent', 'sent', 'alreadySent', 'sent']);
});

test('a table item maps onto Send Many', async () => {
	const { run, lastMail } = await start();
	await run([await received(`To: bo@example.test\n${WITH_FILES}`, 'table', { bodyType: 'html' })], {
		options: { allowReceived: true },
	});
	expect(await lastMail()).toMatchObject({
		subject: 'Fwd: Scan',
		attachments: [{ filename: 'pic.png' }, { filename: 'a, b.pdf' }],
	});
});

test('a table item with an HTML body is forwarded with its images inline', async () => {
	const { run, lastMail } = await start();
	await run([await received(WITH_FILES, 'table', { bodyType: 'html' })], forward());
	expect((await lastMail()).attachments.map(({ cid }) => cid)).toEqual(['pic@x', undefined]);
});

test('with one item for each attachment, each is forwarded once', async () => {
	const { run, server } = await start();
	const items = await fakeHost(new Mailroom(), {
		items: [{ json: {}, binary: { data: file(WITH_FILES, 'mail.eml') } }],
		parameters: { operation: 'parse', options: { itemPerAttachment: true } },
	}).run();
	await run(items, forward(), { mode: 'trigger' });
	await run(items, forward(), { mode: 'trigger' });
	expect(server.mails).toHaveLength(2);
});

test('an item without its body, as from Headers Only, is not forwarded as a blank email', async () => {
	const { run, server } = await start();
	const item = { id: '1', messageId: '<1@example.test>', kind: 'message', subject: 'Scan' };
	for (const bodiless of [item, { ...item, contentType: '', message: '' }]) {
		await expect(run([bodiless], forward())).rejects.toThrow("does not hold the email's body");
	}
	expect(server.mails).toEqual([]);

	await run([{ ...item, contentType: 'text/plain', message: '' }], forward());
	expect(server.mails).toHaveLength(1);
});

const afterAgent = (item: any, type = 'mailroomTrigger') => ({
	mode: 'trigger',
	earlier: [
		{ name: 'Mail', type, items: [item] },
		{ name: 'Agent', items: [{ json: { output: 'Written by a model' } }] },
	],
});

test.each(['table', 'full', 'compact'])(
	'behind an agent, a %s item is answered, and forwarded with its HTML and files',
	async (output) => {
		const { run, server, lastMail } = await start();
		const message = '={{ $json.output }}';

		await run(
			[],
			reply({}, { message }),
			afterAgent(await received(QUESTION, output, {}, 'reply')),
		);
		expect(server.recipients()).toEqual(['ann@example.test']);
		expect((await lastMail()).references).toEqual(['<1@example.test>', '<2@example.test>']);

		await run([], forward(), afterAgent(await received(WITH_FILES, output, {}, 'forward')));
		const { html, attachments } = await lastMail();
		expect(html).toContain('<b>Look</b><img src="cid:pic@x">');
		expect(attachments.map(({ filename, cid }) => [filename, cid])).toEqual([
			['pic.png', 'pic@x'],
			['a, b.pdf', undefined],
		]);
	},
);

test.each(['table', 'compact'])(
	'in the editor, a %s item from before the Forward was added is refused',
	async (output) => {
		const { prepare, server } = await start();
		const forwardOf = async (raw: string, before: string) => {
			const given = afterAgent(await received(raw, output, {}, before));
			const { host, run } = prepare([], forward(), { ...given, mode: 'manual' });
			const node = { ...host.getNode(), credentials: {} };
			host.getNode = () => node;
			await run();
		};
		await expect(forwardOf(WITH_FILES, '')).rejects.toMatchObject({
			description: expect.stringContaining("Execute 'Mail' again"),
		});
		for (const raw of [WITH_FILES, QUESTION]) await forwardOf(raw, 'forward');
		expect(server.mails).toHaveLength(2);
	},
);

test('a compact item that was made without this node in sight is refused', async () => {
	const { prepare } = await start();
	const { host, run } = prepare([await received(QUESTION, 'compact')], reply());
	const node = { ...host.getNode(), credentials: {} };
	host.getNode = () => node;
	await expect(run()).rejects.toThrow("'Compact'");
});

test('an email that the trigger delivered gets one answer, and any other each different one', async () => {
	const { run } = await start();
	const answers = async (raw: string, type: string) => {
		const item = await received(raw);
		const results = [];
		for (const message of ['Reboot', 'Do not reboot', 'Reboot'])
			results.push(...(await run([], reply({}, { message }), afterAgent(item, type))));
		return statuses(results);
	};
	expect(await answers(QUESTION, 'mailroomTrigger')).toEqual([
		'sent',
		'alreadySent',
		'alreadySent',
	]);
	expect(await answers(`${QUESTION}?`, 'mailroom')).toEqual(['sent', 'sent', 'alreadySent']);
});

test("an execution's different replies to one email all go, and none again at a redelivery", async () => {
	const { run, server } = await start();
	const { json } = await received(QUESTION);
	const answers = async (attempt: number, ...texts: string[]) => {
		const items = texts.map((text) => ({ ...json, attempt, text }));
		const parameters = reply({ connections: 1 }, { message: '={{ $json.text }}' });
		return statuses(await run(items, parameters, { mode: 'trigger' }));
	};
	expect(await answers(1, 'A', 'B', 'A')).toEqual(['sent', 'sent', 'alreadySent']);
	expect(await answers(2, 'Not A', 'Not B', 'C')).toEqual(['alreadySent', 'alreadySent', 'sent']);
	expect(server.mails).toHaveLength(3);
});

test("a sub-workflow's second, different reply is an error, unless a key tells them apart", async () => {
	const { run, server } = await start();
	const { json } = await received(QUESTION);
	const call = async (executionId: string, message: string, options = {}) => {
		const members = {
			runExecutionData: {
				resultData: { runData: {} },
				parentExecution: { workflowId: 'main', executionId },
			},
		};
		const parameters = reply(options, { message });
		return (await run([{ ...json, attempt: 1 }], parameters, { mode: 'integrated', members }))[0]
			.status;
	};
	expect([await call('1', 'A'), await call('1', 'A')]).toEqual(['sent', 'alreadySent']);
	await expect(call('1', 'B')).rejects.toMatchObject({
		description: expect.stringContaining("'Idempotency Key'"),
	});
	// A redelivery is another execution of the caller.
	expect(await call('2', 'Not A')).toBe('alreadySent');
	expect(await call('1', 'B', { idempotencyKey: 'B' })).toBe('sent');
	expect(server.mails).toHaveLength(2);
});

test('a reply that Retry On Fail words anew is still the first answer', async () => {
	const { run, prepare, server } = await start({ onMail: () => '554 No' });
	const item = { json: { ...(await received(QUESTION)).json, attempt: 1, text: 'At 9:00' } };
	const parameters = reply({}, { message: '={{ $json.text }}' });
	const first = prepare([item], parameters, { mode: 'trigger' });
	await expect(first.run()).rejects.toThrow('refused');
	[server.script.onMail, item.json.text] = [undefined, 'At 9:01'];
	await first.run();
	expect(statuses(await run([item], parameters, { mode: 'trigger' }))).toEqual(['alreadySent']);
});

test('a reply whose file has other content is another reply', async () => {
	const { run, server } = await start();
	const { json } = await received(QUESTION);
	for (const content of ['1', '2', '2']) {
		const item = { json, binary: { data: file(content, 'a.csv') } };
		await run([item], reply({}, { attachments: 'data' }), { mode: 'webhook' });
	}
	expect(server.mails).toHaveLength(2);
});

test.each([
	['a reply', QUESTION, reply(), 'ann@example.test'],
	[
		'a reply to our own email',
		'From: shop@example.test\nTo: bo@b.test\n\nHi',
		reply(),
		'shop@example.test',
	],
	['a forward', WITH_FILES, forward(), 'pic.png 3 a, b.pdf 3 boss@example.test'],
])('%s under the default key of 0.2.0 is not repeated', async (_, raw, parameters, rest) => {
	const { run, server } = await start();
	const item = await received(raw);
	item.json.folder = 'Sent';
	const key = JSON.stringify(['mail', `${item.json.id} ${rest}`]);
	const ledger = new KeyLedger(memoryDatabase.storeOf({ workflowId: 'workflow', nodeId: '1' }), [
		key,
	]);
	const state = await ledger.lookUp(key, []);
	await ledger.claim(state);
	await ledger.settle(state, { accepted: [rest.split(' ').at(-1)!], uncertain: [] }, true);
	await ledger.close();

	for (const attempt of [undefined, 2]) {
		const again = { ...item, json: { ...item.json, attempt } };
		expect(statuses(await run([again], parameters, { mode: 'trigger' }))).toEqual(['alreadySent']);
	}
	expect(server.mails).toEqual([]);
});

const OURS = 'From: shop@example.test\nTo: bo@b.test\nCc: cy@b.test';
const SIX = Array.from('abcdef', (name) => `${name}@b.test`).join(', ');

test.each<[string, any, string[]]>([
	[OURS, { folder: 'Sent' }, ['bo@b.test']],
	[OURS, { folder: '[Gmail]/Sent Mail' }, ['bo@b.test']],
	[OURS, { folder: 'INBOX.Gesendete Elemente' }, ['bo@b.test']],
	[OURS, { folder: 'Sent', replyAll: true }, ['bo@b.test', 'cy@b.test']],
	[`Reply-To: help@example.test\n${OURS}`, { folder: 'Sent' }, ['bo@b.test']],
	[OURS, { writtenBy: 'person' }, ['bo@b.test']],
	[OURS, { replyAll: true }, ['bo@b.test', 'cy@b.test']],
	[OURS, {}, []],
	[OURS, { folder: 'Sent by customers' }, []],
	[OURS, { includeAutomatic: true }, []],
	[OURS, { to: 'x@b.test' }, ['x@b.test']],
	[`Reply-To: ann@example.test\n${OURS}`, {}, ['ann@example.test']],
	[`Auto-Submitted: auto-generated\n${OURS}`, { replyAll: true }, []],
	['To: bo@b.test', {}, []],
	['To: bo@b.test', { folder: 'Sent', replyAll: true, includeAutomatic: true }, []],
	[`From: ann@b.test\nReply-To: ${SIX}`, {}, []],
	[`From: ${SIX}`, {}, []],
	[`From: ${SIX}`, { writtenBy: 'person' }, SIX.split(', ')],
	['From: ann@b.test\nReply-To: bo@b.test, cy@b.test', {}, ['bo@b.test', 'cy@b.test']],
	['From: shop@example.test\nTo: shop@example.test', {}, ['shop@example.test']],
	['From: shop@example.test\nReply-To: bo@b.test\nTo: info@example.test', {}, ['bo@b.test']],
	['From: ann@example.test\nTo: info@example.test', {}, ['ann@example.test']],
	['From: noreply@b.test', {}, []],
	['From: billing-Do_Not_Reply+7@b.test', {}, []],
	['From: ann@b.test\nReply-To: mailer-daemon@b.test', {}, []],
	['From: no-reply@b.test', { includeAutomatic: true }, ['no-reply@b.test']],
	['From: no-reply@b.test\nReply-To: bo@b.test', {}, ['bo@b.test']],
	['From: bruno.reply@noreply.test', {}, ['bruno.reply@noreply.test']],
	['Auto-Submitted: auto-generated\nFrom: form@b.test\nReply-To: bo@b.test', {}, ['bo@b.test']],
	['Auto-Submitted: auto-generated\nFrom: form@b.test\nReply-To: FORM@b.test', {}, []],
	['Auto-Submitted: auto-generated\nFrom: form@b.test', {}, []],
	['Auto-Submitted: auto-replied\nFrom: form@b.test\nReply-To: bo@b.test', {}, []],
])('the answer to %j with %j goes to %j', async (head, given, recipients) => {
	const { folder = 'INBOX', writtenBy = 'workflow', ...options } = given;
	const { run, server } = await start();
	const { json } = await received(`${head}\nSubject: Hi\n\nText`);
	const [result] = await run([{ ...json, folder }], reply(options, { writtenBy }));
	expect(server.recipients()).toEqual(recipients);
	expect(result.reason).toBe(recipients.length > 0 ? undefined : 'loopGuard');
});

test("a person's reply to an email without a sender needs To Email", async () => {
	const { run } = await start();
	await expect(
		run([await received('To: bo@b.test\n\nHi')], reply({}, { writtenBy: 'person' })),
	).rejects.toThrow('no recipient');
});

describe('the hourly limit', () => {
	const from = (name: string, number: number) => received(`From: ${name}@b.test\n\n${number}`);
	const limited = reply({ repliesPerHour: 2, includeAutomatic: true, skipUnsendable: true });
	afterEach(() => jest.restoreAllMocks());

	test('is 20 by default. The other replies go, and then the node fails', async () => {
		const { run, server } = await start();
		const items = [...Array.from({ length: 22 }, (_, n) => from('ann', n)), from('bo', 0)];
		await expect(run(await Promise.all(items), reply())).rejects.toMatchObject({
			context: { code: 'REPLY_LIMIT', failed: [20, 21] },
			description: expect.stringMatching(/'Max Replies per Hour'.*Sent: items 0-19, 22\./),
		});
		expect(server.mails).toHaveLength(21);
	});

	test('gives way to a failure that a retry could mend', async () => {
		const { run } = await start({ onRecipient: (to) => (to[0] === 'b' ? '550 5.1.1 No' : '') });
		const items = await Promise.all([from('ann', 1), from('ann', 2), from('bo', 3)]);
		await expect(run(items, reply({ repliesPerHour: 1 }))).rejects.toMatchObject({
			context: { code: 'RECIPIENT_REFUSED' },
		});
	});

	test("goes on from 0.3.0's count, and keeps to its key", async () => {
		const { run } = await start();
		const store = memoryDatabase.storeOf({ workflowId: 'workflow', nodeId: '1' });
		await store.write({ set: Object.entries(rowsOf030) });
		jest.spyOn(Date, 'now').mockReturnValue(rowsOf030['editor1/2/0'].time + 60_000);
		const { json } = await received('From: ann@b.test\nMessage-ID: <1@b.test>\n\n1');
		const items = [{ json: { ...json, attempt: 2 } }, await from('ann', 2)];
		const parameters = reply({ repliesPerHour: 1, skipUnsendable: true }, { message: 'Other' });
		expect(statuses(await run(items, parameters, { mode: 'trigger' }))).toEqual([
			'alreadySent',
			'skipped',
		]);
	});

	test('counts each address across runs, and frees it an hour later', async () => {
		const { run } = await start();
		const answer = async (...items: Array<Promise<object>>) =>
			await run(await Promise.all(items), limited, { mode: 'trigger' });
		const begin = Date.now();
		const after = (minutes: number) =>
			jest.spyOn(Date, 'now').mockReturnValue(begin + minutes * 60_000);

		await answer(from('ann', 1));
		after(59);
		expect(await answer(from('ANN', 2), from('ann', 3), from('bo', 4))).toMatchObject([
			{ status: 'sent' },
			{ status: 'skipped', reason: 'loopGuard', response: expect.stringContaining('2 automatic') },
			{ status: 'sent' },
		]);
		after(61);
		expect(statuses(await answer(from('ann', 3), from('ann', 5)))).toEqual(['sent', 'skipped']);
		after(200);
		expect(statuses(await answer(...[1, 3, 5].map((n) => from('ann', n))))).toEqual([
			...Array(2).fill('alreadySent'),
			'sent',
		]);
	});

	test('does not count a dry run', async () => {
		const { run } = await start();
		const items = await Promise.all([1, 2, 3].map((n) => from('ann', n)));
		const dry = await run(items, reply({ repliesPerHour: 2, dryRun: true, skipUnsendable: true }));
		expect(statuses(dry)).toEqual(['dryRun', 'dryRun', 'skipped']);
		expect(statuses(await run(items, limited))).toEqual(['sent', 'sent', 'skipped']);
	});
});

test("a person's reply is ordinary email, with no guard and no once-only rule", async () => {
	const { run, server, lastMail } = await start();
	const item = await received(`List-Id: <list.example.test>\n${QUESTION}`);
	const parameters = reply({ repliesPerHour: 1 }, { writtenBy: 'person' });
	await run([], parameters, afterAgent(item));
	await run([], parameters, afterAgent(item));
	expect(server.mails).toHaveLength(2);
	expect((await lastMail()).headers.has('auto-submitted')).toBe(false);
});

test('a draft carries no Auto-Submitted', async () => {
	const { prepare } = await start();
	const parameters = reply({ dryRun: true }, { saveTo: 'drafts' });
	const [{ binary }] = await prepare([await received(QUESTION)], parameters).run();
	const draft = atob(binary!.data.data);
	expect(draft).toContain('In-Reply-To');
	expect(draft).not.toContain('Auto-Submitted');
});

test('a reply takes other recipients and another subject, and stays in the thread', async () => {
	const { run, server, lastMail } = await start();
	const options = { to: 'x@b.test', cc: 'y@b.test', subject: '[#7] Order', replyAll: true };
	await run([await received(QUESTION)], reply(options));
	expect(server.recipients()).toEqual(['x@b.test', 'y@b.test']);
	expect(await lastMail()).toMatchObject({ subject: '[#7] Order', inReplyTo: '<2@example.test>' });
});

test('a forward keeps to the limit on attachments', async () => {
	const { run } = await start();
	const { json } = await received(QUESTION);
	const withFiles = (length: number) => ({
		json,
		binary: Object.fromEntries(
			Array.from({ length }, (_, n) => [`attachment_${n}`, file('x', `${n}.pdf`)]),
		),
	});
	expect(statuses(await run([withFiles(1000)], forward({ dryRun: true })))).toEqual(['dryRun']);
	await expect(run([withFiles(1001)], forward())).rejects.toThrow('more than 1000 attachments');
});

test('a forward sends the message as the workflow rewrote it, not the HTML that was kept', async () => {
	const { run, server } = await start();
	const item = await received(WITH_FILES, 'table', {}, 'forward');
	await run([{ ...item, json: { ...item.json, message: 'Redacted' } }], forward());
	expect(String(server.mails[0].raw)).toContain('Redacted');
	expect(String(server.mails[0].raw)).not.toContain('Look');
});

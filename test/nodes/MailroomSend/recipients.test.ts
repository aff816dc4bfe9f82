import { readAllowedRecipients } from '../../../nodes/shared/account/allowedRecipients';
import { file, received, statuses, useSendNode } from './sendHost';

const start = useSendNode();
const written = { to: 'ann@example.test', subject: 'Hi', message: 'Hello' };

describe('Allowed Recipients', () => {
	const STRANGER = 'eve@other.test';
	async function fenced(allowedRecipients = '@Example.test;\n bo@b.test, @bücher.test,') {
		const { run, server } = await start();
		const credential = { ...server.credential, allowedRecipients };
		return {
			server,
			run: (items: object[], parameters: object) => run(items, parameters, { credential }),
		};
	}

	test.each([
		['ANN@example.TEST', true],
		['Bo <BO@b.test>', true],
		['a@xn--bcher-kva.test', true],
		['a@BÜCHER.test', true],
		['bo+x@b.test', false],
		['cy@b.test', false],
		['a@sub.example.test', false],
		['a@notexample.test', false],
		['a@example.test.other.test', false],
		['"ann@example.test" <eve@other.test>', false],
		['eve%other.test@example.test', false],
		['other.test!eve@example.test', false],
		['"eve@other.test"@example.test', false],
	])('%s is allowed: %s', async (to, isAllowed) => {
		const { run, server } = await fenced();
		const [result] = await run([{}], { ...written, to, options: { skipUnsendable: true } });
		expect([result.response.includes('may not send'), server.mails.length]).toEqual([
			!isAllowed,
			Number(isAllowed),
		]);
	});

	const eml = `From: shop@example.test\nTo: ann@example.test\nBcc: ${STRANGER}\n\nHi`;
	const question = `From: ann@example.test\nReply-To: ${STRANGER}\n\nHi`;
	test.each<[string, object, () => object]>([
		['CC', { ...written, cc: STRANGER }, () => ({})],
		['BCC', { ...written, bcc: STRANGER }, () => ({})],
		["a row's bcc", {}, () => ({ ...written, bcc: STRANGER })],
		['Test Recipient', { ...written, options: { testRecipient: STRANGER } }, () => ({})],
		['a dry run', { ...written, to: STRANGER, options: { dryRun: true } }, () => ({})],
		['Reply', { operation: 'reply', message: 'Hi' }, () => received(question)],
		['Forward', { operation: 'forward', to: STRANGER }, () => received(question)],
		[
			"a file's Bcc",
			{ operation: 'sendExisting' },
			() => ({ json: {}, binary: { data: file(eml, 'a.eml') } }),
		],
	])('a stranger in %s keeps the email from everyone', async (_, parameters, item) => {
		const { run, server } = await fenced();
		await expect(run([await item()], parameters)).rejects.toMatchObject({
			message: expect.stringContaining(STRANGER),
			context: { code: 'RECIPIENT_NOT_ALLOWED' },
		});
		expect(server.stats.connections).toBe(0);
	});

	test("a stranger's email can be tested, and drafted", async () => {
		const { run, server } = await fenced();
		const email = { ...written, to: STRANGER };
		await run([{}], { ...email, options: { testRecipient: 'me@example.test' } });
		const drafts = await run([{}], { ...email, saveTo: 'drafts', options: { dryRun: true } });
		expect([server.recipients(), statuses(drafts)]).toEqual([['me@example.test'], ['dryRun']]);
	});

	test.each([
		'example.test',
		'*@example.test',
		'@*.example.test',
		'@.example.test',
		'Ann <ann@example.test>',
		'a@example.test b@example.test',
		'ann@',
		'@',
		',',
	])('the entry %j is an error', (entry) => {
		expect(() => readAllowedRecipients(entry)).toThrow('no address and no @domain');
	});

	test.each([undefined, null])('an expression that gives %s allows nobody', async (nothing) => {
		const { run, server } = await start();
		const credential = { ...server.credential, allowedRecipients: nothing };
		await expect(run([{}], written, { credential })).rejects.toThrow('gives nothing');
		expect(server.mails).toEqual([]);
	});
});

describe('Test Recipient', () => {
	test.each(['', ' ', ',', '='])('added as %j, it is an error', async (testRecipient) => {
		const { run, server } = await start();
		await expect(
			run([{}], { ...written, options: { testRecipient, skipUnsendable: true } }),
		).rejects.toThrow("'Test Recipient' is empty");
		expect(server.mails).toEqual([]);
	});

	test('an expression can provide for none', async () => {
		const { run, server } = await start();
		const options = { testRecipient: "={{ $json.tester ?? '' }}" };
		await run([{}, { tester: 'me@example.test' }], { ...written, options });
		expect(server.recipients()).toEqual(['ann@example.test', 'me@example.test']);
	});
});

test("a dry run's file is not sent to its recipient, also under another name", async () => {
	const { prepare, run, server } = await start();
	const [{ binary }] = await prepare([{}], { ...written, options: { dryRun: true } }).run();
	const item = { json: {}, binary: { data: file(atob(binary!.data.data), 'saved.eml') } };
	await expect(run([item], { operation: 'sendExisting' })).rejects.toThrow('from a dry run');
	expect(server.mails).toEqual([]);
});

import { simpleParser } from 'mailparser';

import { file, received, statuses, useSendNode } from './sendHost';
import { act, path, serve } from '../Mailroom/actions/setup';

const startSmtp = useSendNode();
const lines = (text: string) => Buffer.from(text.replaceAll('\n', '\r\n'));
const draft = (name: string) =>
	`From: shop@example.test\nTo: ${name}@example.test\nBcc: one@example.test,\n two@example.test\nX-Mozilla-Draft-Info: internal\nMessage-ID: <${name}@example.test>\nDate: Mon, 1 Jan 2001 00:00:00 +0000\nSubject: Offer\n\nChecked\n.\n`;
const QUESTION = `From: form@b.test\nReply-To: ann@b.test\nMessage-ID: <1@b.test>\nSubject: Scan\nContent-Type: application/pdf; name=scan.pdf\n\n%PDF`;
const eml = (text: string) => ({
	json: {},
	binary: { data: file(text, 'a.eml', 'message/rfc822') },
});
const existing = (options = {}, more = {}) => ({ operation: 'sendExisting', options, ...more });

async function start() {
	const smtp = await startSmtp({
		onRecipient: (to) => (to.startsWith('bad') ? '550 No such user' : ''),
	});
	const imap = await serve(0, { folders: { Drafts: { attributes: ['\\Drafts'] }, Done: {} } });
	const getCredentials = async (type: string) =>
		(type === 'mailroomImapApi' ? imap : smtp.server).credential;
	const prepare = (items: object[], parameters: object, options = {}) =>
		smtp.prepare(items, parameters, { members: { getCredentials }, ...options });
	const run = async (...given: Parameters<typeof prepare>): Promise<any[]> =>
		(await prepare(...given).run()).map(({ json }) => json);
	const getMany = (folder: string, output = 'table') =>
		act(imap, { operation: 'getMany', folder: path(folder), output });
	return { ...smtp, imap, prepare, run, getMany };
}

describe('Send Existing', () => {
	test('sends an .eml to its Bcc without showing it, and once', async () => {
		const { run, server } = await start();
		const send = () => run([eml(draft('ann'))], existing(), { mode: 'trigger' });

		expect([...(await send()), ...(await send())]).toMatchObject([
			{ status: 'sent', messageId: '<ann@example.test>' },
			{ status: 'alreadySent', messageId: '<ann@example.test>' },
		]);

		expect(server.recipients()).toEqual([
			'ann@example.test',
			'one@example.test',
			'two@example.test',
		]);
		const raw = String(server.mails[0].raw);
		expect(raw).not.toMatch(/Bcc|two@|Mozilla|2001/);
		expect(raw).toMatch(
			/^From: shop@example.test\r\n[^]*<ann@example.test>\r\n[^]*\r\n\r\nChecked\r\n\.\r\n$/,
		);
	});

	test('a file without a Message-ID goes each time, and one with only Bcc hides it', async () => {
		const { run, server, lastMail } = await start();
		const template = eml('From: shop@example.test\nbcc : ann@example.test\nSubject: Daily\n\nHi');
		await run([template], existing(), { mode: 'trigger' });
		const [{ messageId }] = await run([template], existing(), { mode: 'trigger' });
		expect(server.mails).toHaveLength(2);
		expect(await lastMail()).toMatchObject({ messageId, text: 'Hi\n' });
		expect(String(server.mails[0].raw)).toContain('To: undisclosed-recipients:;');
		expect(String(server.mails[0].raw)).not.toContain('ann@');
	});

	test.each([
		[eml('%PDF-1.4\n1 0 obj'), {}, 'not an email with a recipient'],
		[eml(`Received: by mx; Mon, 1 Jan 2001 00:00:00 +0000\n${draft('ann')}`), {}, 'received email'],
		[eml(`${draft('ann')}\0`), {}, 'binary data'],
		[eml(draft('ann')), { binaryProperty: 'dta' }, '"dta" was not found'],
		[{ json: {} }, {}, 'names no draft'],
		[{ json: { messageId: '<gone@example.test>' } }, {}, 'no email with Message-ID'],
	])('refuses case %#', async (item, parameters, words) => {
		const { run, server } = await start();
		await expect(run([item], existing({}, parameters))).rejects.toThrow(words);
		expect(server.mails).toEqual([]);
	});

	test('a draft leaves Drafts once it has gone, and a retry neither doubles nor misses it', async () => {
		const { prepare, server, imap, getMany } = await start();
		for (const name of ['ann', 'bad']) imap.addMail(lines(draft(name)), { folder: 'Drafts' });
		const node = prepare(await getMany('Drafts'), existing({ connections: 1 }));

		await expect(node.run()).rejects.toThrow('refused bad@');
		expect(await getMany('Drafts')).toMatchObject([{ to: 'bad@example.test' }]);
		server.script.onRecipient = undefined;

		expect((await node.run()).map(({ json }) => json.status)).toEqual(['sent', 'sent']);
		expect(server.recipients().filter((to) => /ann|bad/.test(to))).toEqual([
			'ann@example.test',
			'bad@example.test',
		]);
		expect(imap.folder('Drafts').mails).toEqual([]);
	});

	test('the draft that a reply saved goes as a person has edited it', async () => {
		const { run, imap, lastMail } = await start();
		const parameters = { operation: 'reply', message: 'Rough', saveTo: 'drafts' };
		const saved = await run([await received(QUESTION)], parameters);
		const drafts = imap.folder('Drafts');
		const [{ raw }] = drafts.mails;
		drafts.remove(drafts.mails);
		drafts.add(Buffer.from(String(raw).replace('Rough', 'Polished')));

		await run(saved, existing());

		expect(await lastMail()).toMatchObject({ text: 'Polished\n', inReplyTo: '<1@b.test>' });
		expect(drafts.mails).toEqual([]);
	});

	test('a dry run and a test leave the draft where it is', async () => {
		const { run, server, imap, getMany } = await start();
		imap.addMail(lines(draft('ann')), { folder: 'Drafts' });
		const items = await getMany('Drafts');

		const [{ preview }] = await run(items, existing({ dryRun: true }));
		await run(items, existing({ testRecipient: 'me@example.test' }));

		expect(preview).toMatchObject({
			subject: 'Offer',
			message: expect.stringContaining('Checked'),
		});
		expect(server.recipients()).toEqual(['me@example.test']);
		expect(await simpleParser(server.mails[0].raw)).toMatchObject({
			to: { text: 'me@example.test' },
			subject: expect.stringMatching(/^\[Test for ann@.*Offer$/),
		});
		expect(imap.folder('Drafts').mails).toHaveLength(1);
	});

	test('an email in the inbox is no draft', async () => {
		const { run, imap, getMany } = await start();
		imap.addMail(lines(draft('ann')));
		await expect(run(await getMany('INBOX'), existing())).rejects.toThrow('is not a draft');
		expect(imap.folder('INBOX').mails).toHaveLength(1);
	});
});

describe('Mark Answered', () => {
	const reply = (options = {}) => ({
		operation: 'reply',
		message: 'Thanks',
		options: { markAnswered: true, ...options },
	});

	test('flags only what was answered, also where it has moved, and warns of what is gone', async () => {
		const { run, imap, getMany } = await start();
		for (const name of ['a', 'b', 'c', 'bad'])
			imap.addMail(lines(`From: ${name}@b.test\nMessage-ID: <${name}@b.test>\n\nHi`));
		const [answered, moved, gone, refused] = imap.folder('INBOX').mails;
		const items = await getMany('INBOX');
		imap.folder('INBOX').remove([moved, gone]);
		const filed = imap.folder('Done').add(moved.raw);

		await run(items, reply({ dryRun: true }));
		expect([...answered.flags]).toEqual([]);
		const results = await run(items, reply({ skipUnsendable: true }));

		expect(statuses(results)).toEqual(['sent', 'sent', 'sent', 'skipped']);
		expect([answered, filed, refused].map(({ flags }) => flags.has('\\Answered'))).toEqual([
			true,
			true,
			false,
		]);
		expect(results.map(({ warnings }) => warnings?.length)).toEqual([
			undefined,
			undefined,
			1,
			undefined,
		]);
	});

	test('without the IMAP credential it is an error before anything goes', async () => {
		const { prepare, server } = await start();
		const { host, run } = prepare([await received(QUESTION)], reply());
		const node = { ...host.getNode(), credentials: {} };
		host.getNode = () => node;
		await expect(run()).rejects.toThrow("'Mark Answered' needs an IMAP credential");
		expect(server.mails).toEqual([]);
	});
});

describe('Message-ID', () => {
	test('names any email of the mailbox, for Reply and for Forward', async () => {
		const { run, imap, server, lastMail } = await start();
		imap.addMail(lines(QUESTION), { folder: 'Done' });

		await run([{}], { operation: 'reply', message: 'Thanks', messageId: '1@b.test' });
		await run([{}], { operation: 'forward', to: 'boss@example.test', messageId: '<1@b.test>' });

		expect(server.recipients()).toEqual(['ann@b.test', 'boss@example.test']);
		expect((await lastMail()).attachments).toMatchObject([{ filename: 'scan.pdf' }]);
	});

	test.each([
		['Drafts', existing(), 'to'],
		['Done', { operation: 'reply', message: 'Thanks' }, 'from'],
	])('items that name emails in %s share their round trips', async (folder, parameters, side) => {
		const { run, imap, server } = await start();
		const numbers = Array.from({ length: 120 }, (_, n) => n);
		for (const n of numbers) {
			const headers = `From: from${n}@b.test\nTo: to${n}@b.test\nMessage-ID: <${n}@b.test>`;
			imap.addMail(lines(`${headers}\nSubject: Offer\n\nHello\n`), { folder });
		}
		imap.faults.holdReplies = 'lastFirst';
		const ids = numbers.toReversed().map((n) => `<${n}@b.test>`);
		const wrong = ['<gone@b.test>', '<ü"\r\n\0@b.test>'];
		const items = ids.toSpliced(20, 0, ...wrong).map((id) => ({ id }));
		const options = { skipUnsendable: true, connections: 1 };

		const results = await run(items, { ...parameters, options, messageId: '={{ $json.id }}' });

		expect(statuses(results.splice(20, 2))).toEqual(['skipped', 'skipped']);
		const recipients = numbers.toReversed().map((n) => `${side}${n}@b.test`);
		expect(results.map(({ to }) => to)).toEqual(recipients);
		expect(server.recipients()).toEqual(recipients.sort());
		expect(imap.roundTrips).toBeGreaterThan(0);
		expect(imap.roundTrips).toBeLessThan(numbers.length / 2);
	});

	test.each([
		['LOGIN_REFUSED', (imap) => (imap.faults.command = () => 'NO [AUTHENTICATIONFAILED] No')],
		['CONNECT_FAILED', (imap) => imap.close()],
	])('Skip Unsendable does not pass over %s at the mailbox', async (code, spoil) => {
		const { run, imap } = await start();
		await spoil(imap);
		const options = { skipUnsendable: true };
		const parameters = { operation: 'reply', message: 'Thanks', messageId: '1@b.test', options };

		await expect(run([{}], parameters)).rejects.toMatchObject({ context: { code } });
		expect(await run([{}], parameters, { continueOnFail: true })).toMatchObject([
			{ details: { code } },
		]);
	});

	test("an email that copies another's ID does not get its answer", async () => {
		const { run, imap, server, getMany } = await start();
		imap.addMail(lines(QUESTION));
		imap.addMail(lines(QUESTION.replace('ann@', 'other@')));
		const parameters = { operation: 'reply', message: 'Thanks' };

		await expect(run([{}], { ...parameters, messageId: '<1@b.test>' })).rejects.toThrow(
			'several different',
		);
		await run((await getMany('INBOX', 'compact')).slice(0, 1), {
			...parameters,
			messageId: '={{ $json.id }}',
		});

		expect(server.recipients()).toEqual(['ann@b.test']);
	});
});

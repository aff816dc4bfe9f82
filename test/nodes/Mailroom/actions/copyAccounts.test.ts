import type { INodeExecutionData } from 'n8n-workflow';

import type { ImapServer } from '../../../support/imapServer';
import { sampleMail } from '../../../support/sampleMail';
import { node, serve } from './setup';

const MARCH = new Date('2026-03-01T10:00:00Z');

async function originals(mails: Array<[Buffer, string[]?]>, output = 'table') {
	const source = await serve(0);
	for (const [raw, flags] of mails) source.addMail(raw, { flags, date: MARCH });
	const options = { includeRaw: true };
	return await node(source, { operation: 'getMany', returnAll: true, output, options }).run();
}

async function append(server: ImapServer, received: INodeExecutionData[], options = {}) {
	const items = received.map(({ binary }) => ({ json: {}, binary }));
	const output = await node(server, { operation: 'append', options }, [], { items }).run();
	return output.map(({ json }) => json);
}

const flagsIn = (server: ImapServer) => server.folder().mails.map(({ flags }) => [...flags].sort());

test.each(['table', 'full', 'compact'])(
	'an original from %s keeps flags and date',
	async (output) => {
		const items = await originals(
			[[sampleMail('a'), ['\\Seen', '\\Recent', 'Flaged', 'Seen']]],
			output,
		);
		items[0].binary!.raw.flags += ' \\Deleted';
		const server = await serve(0);
		expect(await append(server, items)).toEqual([
			{ folder: 'INBOX', uid: '1', uidValidity: expect.any(String) },
		]);
		await append(server, items, { flags: 'Draft', receivedDate: '2020-01-01T00:00:00Z' });
		await append(server, items, { flags: '' });
		expect(flagsIn(server)).toEqual([['Flaged', 'Seen', '\\Seen'], ['\\Draft'], []]);
		expect(server.folder().mails.map(({ date }) => date)).toEqual([
			MARCH,
			new Date('2020-01-01'),
			MARCH,
		]);
	},
);

test('only the keywords that the server refuses are dropped, and the order stays', async () => {
	const flags = [[], ['\\Seen', 'Bad', 'Good'], [], ['Bad', 'Good']];
	const items = await originals(flags.map((some, n) => [sampleMail(`m${n}`), some]));
	const server = await serve(0);
	server.faults.command = ({ args }) =>
		args.flat().includes('Bad') ? 'BAD Invalid keyword' : undefined;
	expect((await append(server, items)).map(({ uid }) => uid)).toEqual(['1', '2', '3', '4']);
	expect(flagsIn(server)).toEqual([[], ['Good', '\\Seen'], [], ['Good']]);
	expect(server.commands.filter((command) => command.includes('Bad'))).toHaveLength(2);
});

test('with Skip Existing a copy can run twice, and drops nothing that differs', async () => {
	const noId = { headers: { 'Message-ID': null } };
	const mails = [
		sampleMail('a'),
		sampleMail('a', { text: 'Same ID, other text' }),
		sampleMail('a', { files: [{ name: 'f', content: '1' }] }),
		sampleMail('a', { files: [{ name: 'f', content: '2' }] }),
		sampleMail('b', { ...noId, text: 'One' }),
		sampleMail('b', { ...noId, text: 'Two' }),
		...Array.from({ length: 30 }, (_, n) => sampleMail(`m${n}`)),
	];
	const items = await originals([mails[0], ...mails, mails[4]].map((raw) => [raw]));
	const server = await serve(0);
	const first = await append(server, items, { skipExisting: true });
	expect(first.map(({ existed }) => existed)).toEqual([
		false,
		true,
		...Array(35).fill(false),
		true,
	]);
	expect(await append(server, items, { skipExisting: true })).toEqual(
		first.map((json) => ({ ...json, existed: true })),
	);
	expect(server.folder().mails.map(({ raw }) => raw)).toEqual(mails);
});

test('Skip Existing opens the folder once for a hundred emails, and keeps their order', async () => {
	const mails = Array.from({ length: 100 }, (_, n) => sampleMail(`m${n}`));
	const server = await serve(0);
	await append(server, await originals(mails.map((raw) => [raw])), { skipExisting: true });
	expect(server.commands.filter((line) => line === 'EXAMINE INBOX')).toHaveLength(1);
	expect(server.folder().mails.map(({ raw }) => raw)).toEqual(mails);
});

test('a copy with added headers counts as existing, and one marked as deleted does not', async () => {
	const server = await serve(0);
	server.addMail(sampleMail('a', { headers: { 'X-Scanned': 'yes' } }));
	server.addMail(sampleMail('b'), { flags: ['\\Deleted'] });
	const items = await originals([[sampleMail('a')], [sampleMail('b')]]);
	expect(await append(server, items, { skipExisting: true })).toMatchObject([
		{ uid: '1', existed: true },
		{ uid: '3', existed: false },
	]);
});

test('each original has a name of its own', async () => {
	const items = await originals([[sampleMail('Re: a')], [sampleMail('Re: a')]]);
	const names = items.map(({ binary }) => binary!.raw.fileName);
	expect(names).toEqual(Array(2).fill(expect.stringMatching(/^Re_ a \w{12}\.eml$/)));
	expect(names[0]).not.toBe(names[1]);
});

test('the items of one email, one for each attachment, store it once', async () => {
	const files = ['1', '2'].map((content) => ({ name: `${content}.txt`, content }));
	const mails = Array.from({ length: 30 }, () => sampleMail('a', { files }));
	const source = await serve(0);
	for (const raw of mails) source.addMail(raw);
	const options = { includeRaw: true, itemPerAttachment: true };
	const items = await node(source, { operation: 'getMany', options }).run();
	const server = await serve(0);
	expect((await append(server, items)).map(({ uid }) => uid)).toEqual(
		mails.flatMap((_, at) => [`${at + 1}`, `${at + 1}`]),
	);
	expect(server.folder().mails).toHaveLength(30);
});

test('the items of one email store it once, also in several passes of a loop', async () => {
	const source = await serve(0);
	source.addMail(sampleMail('a', { files: ['a', 'b'].map((name) => ({ name, content: name })) }));
	const options = { includeRaw: true, itemPerAttachment: true };
	const items = await node(source, { operation: 'getMany', options }).run();
	const server = await serve(0);
	const context = {};
	const members = { getContext: () => context };
	expect(items).toHaveLength(2);
	for (const item of items) {
		const pass = node(server, { operation: 'append' }, [], { items: [item], members });
		expect(await pass.run()).toMatchObject([{ json: { uid: '1' } }]);
	}
	expect(server.folder().mails).toHaveLength(1);
});

test.each(['5@x', '<ü "9"@x>', '< 5@x >'])('Skip Existing knows the Message-ID %s', async (id) => {
	const items = await originals([[Buffer.from(`Subject: a\r\nMessage-ID: ${id}\r\n\r\nText`)]]);
	const server = await serve(0);
	await append(server, items);
	expect(await append(server, items, { skipExisting: true })).toMatchObject([{ existed: true }]);
});

test('an email that was too large for an original is named as such, before any is stored', async () => {
	const source = await serve(1);
	source.addMail(sampleMail('large', { text: 'many words\r\n'.repeat(2000) }));
	const options = { includeRaw: true, maxMessageKb: 10 };
	const items = await node(source, { operation: 'getMany', options }).run();
	const server = await serve(0);
	await expect(node(server, { operation: 'append' }, [], { items }).run()).rejects.toMatchObject({
		message: expect.stringMatching(/^Item 1 .* Its email is unreadable: .+/),
		description: expect.stringContaining("above 'Max Email Size'"),
	});
	expect(server.folder().mails).toEqual([]);
});

import fc from 'fast-check';

import { largeMail, receivedAt, sampleMail } from '../../../support/sampleMail';
import { count, failsWith, mailroom, serverWith, subjects } from './setup';

const numbered = (length: number) => Array.from({ length }, (_, i) => sampleMail(`m${i}`));
const autoReply = (subject: string) =>
	sampleMail(subject, { headers: { 'Auto-Submitted': 'auto-replied' } });

test.each([
	[32, 32, 1],
	[33, 33, 0],
	[34, 33, 0],
])('of 33 mails, a limit of %i gives %i, and %i hints', async (limit, length, hints) => {
	const node = mailroom(await serverWith(numbered(33)), { limit });
	expect(await node.run()).toHaveLength(length);
	expect(node.hints).toHaveLength(hints);
	expect(node.log).toEqual([`info Mailroom: received ${length} emails`]);
});

test('the newest of a large mailbox cost one download each, and no headers', async () => {
	const server = await serverWith(numbered(5000));
	const items = await mailroom(server, { order: 'newest', limit: 3 }).run();
	expect(subjects(items)).toEqual(['m4999', 'm4998', 'm4997']);
	expect([count(server, 'RETR'), count(server, 'TOP')]).toEqual([3, 0]);
});

test('Return All keeps the order across batches', async () => {
	const items = await mailroom(await serverWith(numbered(2100)), { returnAll: true }).run();
	expect(subjects(items)).toEqual(Array.from({ length: 2100 }, (_, i) => `m${i}`));
});

test('a header filter downloads only what it outputs, and stops reading headers', async () => {
	const server = await serverWith(numbered(500));
	const items = await mailroom(server, { limit: 2, filters: { subject: 'M1' } }).run();
	expect(subjects(items)).toEqual(['m1', 'm10']);
	expect(count(server, 'RETR')).toBe(2);
	expect(count(server, 'TOP')).toBeLessThan(50);
});

test.each([
	[{ from: 'JÜRGEN' }, ['a']],
	[{ from: 'nobody@example.net; Sales <SALES@example.org>' }, ['a']],
	[{ from: '"Sales, Jürgen"' }, ['a']],
	[{ to: '@example.net' }, ['b']],
	[{ since: '2026-03-05 09:00' }, ['b']],
	[{ since: '2026-03-05 09:00:01' }, []],
	[{ before: '2026/3/5' }, ['a', 'c']],
	[{ minSizeKb: 1 }, ['c']],
	[{ maxSizeKb: 1, from: 'billing' }, ['b']],
	[{ headers: { header: [{ name: 'X-Ticket:', value: '47' }, { name: '' }] } }, ['b']],
	[{ headers: { header: [{ name: 'x-ticket' }] } }, ['b']],
	[{ status: 'all', maxSizeKb: 0, senderCheck: 'any' }, ['a', 'b', 'c']],
])('the filter %j finds %j', async (filters, found) => {
	const received = receivedAt(new Date('2026-03-05T00:00:00Z'));
	const server = await serverWith([
		sampleMail('a', { headers: { From: '=?utf-8?Q?Sales=2C_J=C3=BCrgen?= <sales@example.org>' } }),
		sampleMail('b', { headers: { To: 'x@example.net', 'X-Ticket': '4711', ...received } }),
		largeMail('c'),
	]);
	const items = await mailroom(server, { filters }, { timezone: 'Asia/Tokyo' }).run();
	expect(subjects(items)).toEqual(found);
});

test.each([
	[{ options: { encoding: 'klingon' } }, 'UNKNOWN_ENCODING'],
	[{ filters: { since: '03/04/2026' } }, 'INVALID_SETTING'],
	[{ limit: 0 }, 'INVALID_SETTING'],
	[{ afterReceive: 'delete', options: { headersOnly: true } }, 'INVALID_SETTING'],
	[{ options: { attachments: 'directory' } }, 'INVALID_SETTING'],
	[{ options: { attachments: 'directory', directory: __dirname } }, 'PATH_BLOCKED'],
])('%j is refused before connecting', async (parameters, code) => {
	const server = await serverWith([]);
	await expect(mailroom(server, parameters).run()).rejects.toMatchObject(failsWith(code));
	expect(server.connections).toBe(0);
});

test('Headers Only downloads no body, and flags nothing', async () => {
	const mail = sampleMail('a', { files: [{ name: 'a.pdf', content: 'pdf' }] });
	const server = await serverWith([mail]);
	const options = { headersOnly: true, includeRaw: true, bodyType: 'plainOnly' };
	const [item] = await mailroom(server, { output: 'full', options }).run();
	expect(item.json).toMatchObject({
		subject: 'a',
		unreadable: '',
		warnings: [],
		size: mail.length,
	});
	expect(item.binary).toBeUndefined();
	expect(count(server, 'RETR')).toBe(0);
});

test('runs once for each distinct set of parameters, paired with its first item', async () => {
	const server = await serverWith([sampleMail('a'), sampleMail('b')]);
	const items = await mailroom(server, undefined, {
		items: [{ json: {} }, { json: {} }, { json: {} }],
		parameters: (item) => ({ authentication: 'pop3', filters: { subject: 'bba'[item] } }),
	}).run();
	expect(items).toMatchObject([
		{ json: { subject: 'b' }, pairedItem: { item: 0 } },
		{ json: { subject: 'a' }, pairedItem: { item: 2 } },
	]);
	expect(server.logins).toBe(1);
});

test('for any mix of mail, the limit counts what is output, and only that is deleted', async () => {
	const make = { wanted: sampleMail, otherKind: autoReply, tooLarge: largeMail };
	const sorts = fc.array(fc.constantFrom('wanted', 'otherKind', 'tooLarge'), {
		maxLength: 30,
		size: 'max',
	});
	await fc.assert(
		fc.asyncProperty(sorts, fc.integer({ min: 1, max: 8 }), async (list, limit) => {
			const server = await serverWith(list.map((sort, i) => make[sort](`${sort}${i}`)));
			const before = server.uids();
			const items = await mailroom(server, {
				limit,
				afterReceive: 'delete',
				filters: { kind: ['message'] },
				options: { maxMessageKb: 1, onUnreadable: 'skip' },
			}).run();
			const wanted = list.flatMap((sort, i) => (sort === 'wanted' ? `wanted${i}` : []));
			expect(subjects(items)).toEqual(wanted.slice(0, limit));
			const output = items.map(({ json }) => json.uid);
			expect(server.uids()).toEqual(before.filter((uid) => !output.includes(uid)));
		}),
		{ seed: 7, numRuns: 25 },
	);
});

test('hints that a server like Gmail may have cut its list', async () => {
	const node = mailroom(await serverWith(numbered(300), { gmail: true }), { returnAll: true });
	expect(await node.run()).toHaveLength(250);
	expect(node.hints).toEqual([expect.stringContaining('may hold back')]);
});

import { startPop3Server } from '../../support/pop3Server';
import { largeMail, receivedAt, sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { n8n, nodesFor, PROTOCOLS, subjects, userWith } from './setup';

describe.each(PROTOCOLS)('over %s', (protocol) => {
	async function mailbox(mails: Buffer[]) {
		const user = userWith(mails);
		const node = await nodesFor(protocol, user.credential(protocol));
		return { user, node, get: (parameters?: object) => n8n.run([node(parameters)]) };
	}

	test('33 mails with limits 32, 33 and 34, in both orders, and left as they are', async () => {
		const all = Array.from({ length: 33 }, (_, i) => `m${i}`);
		const { user, get } = await mailbox(all.map((subject) => sampleMail(subject)));
		const cut = await get({ limit: 32 });
		expect(subjects(cut)).toEqual(all.slice(0, 32));
		expect(cut.hints()).toEqual([expect.stringContaining('limit of 32')]);
		const exact = await get({ limit: 33, order: 'newest' });
		expect([subjects(exact), exact.hints()]).toEqual([all.toReversed(), []]);
		expect(subjects(await get({ limit: 34 }))).toEqual(all);
		expect((await user.messages()).map(({ flags }) => flags)).toEqual(Array(33).fill([]));
		await waitFor(() => n8n.log.includes('received 32 emails'));
	});

	test("filters on decoded headers, kind, and dates in the workflow's time zone", async () => {
		const { user, node } = await mailbox([]);
		const write = (subject: string, time: string, headers = {}) => {
			const date = new Date(`2026-03-04T${time}Z`);
			user.write([sampleMail(subject, { headers: { ...receivedAt(date), ...headers } })], { date });
		};
		const Subject = '=?utf-8?Q?Gr=C3=BC=C3=9Fe?=';
		write('early', '14:59:59', { Subject });
		write('robot', '15:00:00', { Subject, 'Auto-Submitted': 'auto-replied' });
		write('stranger', '15:00:00', { Subject, From: 'other@example.org' });
		write('other', '15:00:00');
		write('wanted', '15:00:00', { Subject });
		const filters = { subject: 'grüße', from: 'billing@', since: '2026-03-05', kind: ['message'] };
		const workflow = await n8n.createWorkflow([node({ filters, limit: 1 })], {
			timezone: 'Asia/Tokyo',
		});
		expect((await workflow.run()).json()).toMatchObject([{ messageId: '<wanted@example.com>' }]);
	});

	test('deletes only what was output whole, under each policy', async () => {
		const { user, get } = await mailbox([
			largeMail('large'),
			...[...'abc'].map((s) => sampleMail(s)),
		]);
		const deleting = (onUnreadable: string, limit: number) =>
			get({ afterReceive: 'delete', limit, options: { maxMessageKb: 1, onUnreadable } });

		expect((await deleting('stop', 2)).error.context.code).toBe('EMAIL_UNREADABLE');
		const flagged = await deleting('flag', 2);
		expect(flagged.json()).toMatchObject([
			{ subject: 'large', unreadable: expect.stringContaining('Max Email Size') },
			{ subject: 'a', unreadable: '' },
		]);
		const skipped = await deleting('skip', 1);
		expect(subjects(skipped)).toEqual(['b']);
		expect(skipped.hints()).toContainEqual(expect.stringContaining('skipped'));
		expect(await user.subjects()).toEqual(['large', 'c']);
		expect(subjects(await deleting('delete', 1))).toEqual(['c']);
		expect(await user.subjects()).toEqual([]);
	});

	test('with Retry On Fail, a bad account neither loses nor repeats the mail of another', async () => {
		const user = userWith([sampleMail('a')]);
		const password = '={{ $json.password }}';
		const node = await nodesFor(protocol, user.credential(protocol, { password }));
		const settings = { onError: 'continueErrorOutput', retryOnFail: true } as const;
		const items = ['wrong', user.password, user.password].map((password) => ({
			json: { password },
		}));
		const run = await n8n.run([node({ afterReceive: 'delete' }, settings)], items);
		expect(run.items()).toMatchObject([{ json: { subject: 'a' }, pairedItem: { item: 1 } }]);
		expect(run.json('mailroom', 1)).toMatchObject([{ details: { code: 'LOGIN_REFUSED' } }]);
		expect(await user.subjects()).toEqual([]);
	});

	test('traces the dialogue without the password or the body', async () => {
		const { user, node } = await mailbox([sampleMail('a', { text: 'confidential words' })]);
		const start = n8n.log.length;
		await n8n.run([node({ options: { trace: true } }, { name: 'Traced' })]);
		await waitFor(() => n8n.log.includes('Traced: received 1 email', start));
		const log = n8n.log.slice(start);
		expect(log).toMatch(protocol === 'imap' ? /UID FETCH/ : /RETR 1/);
		expect(log).not.toContain(user.password);
		expect(log).not.toContain('confidential');
	});
});

test('an empty reply is asked again, Retry On Fail recovers, and a refused delete is kept', async () => {
	const server = await startPop3Server({
		refuseDelete: (uid) => uid === 'uid-2',
		fault: ({ line, connection }) =>
			line === 'RETR 2' &&
			(connection === 1 ? { afterBytes: 40, cut: 'reset' } : refusals-- > 0 && { reply: '-ERR' }),
	});
	let refusals = 1;
	try {
		for (const subject of 'abc') server.add(sampleMail(subject));
		const node = await nodesFor('pop3', server.credential());
		const run = await n8n.run([node({ afterReceive: 'delete' }, { retryOnFail: true })]);
		expect(run.json()).toMatchObject([
			...[...'abc'].map((subject) => ({ subject, unreadable: '' })),
			{ details: { code: 'COMMAND_REFUSED' } },
		]);
		expect([refusals, server.uids()]).toEqual([-1, ['uid-2']]);
	} finally {
		await server.stop();
	}
});

test('Delete takes nothing from a folder that POP3 lacks, or under an empty filter', async () => {
	const user = userWith([sampleMail('One')]);
	const node = await nodesFor('pop3', user.credential('pop3'));
	const deleting = (parameters: object) =>
		n8n.run([node({ afterReceive: 'delete', ...parameters })]);
	const folder = { __rl: true, mode: 'path', value: 'Archive' };
	const header = [{ name: 'Subject', value: '={{ $json.typo }}' }];

	expect((await deleting({ folder })).error.message).toBe('POP3 cannot open the folder "Archive"');
	for (const filters of [{ from: '=@{{ $json.typo }}' }, { headers: { header } }]) {
		expect((await deleting({ filters })).error.message).toContain('"typo", which no item has');
	}
	const trigger = await n8n.createWorkflow([node({ folder }, { type: 'mailroomTrigger' })]);
	await expect(trigger.publish()).rejects.toThrow('POP3 cannot open the folder');
	expect(await user.subjects()).toEqual(['One']);

	const filled = { headers: { header: [{ name: 'Subject', value: "={{ 'One' }}" }] } };
	expect(subjects(await deleting({ filters: filled }))).toEqual(['One']);
});

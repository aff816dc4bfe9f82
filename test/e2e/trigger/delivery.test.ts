import { type Dovecot, startDovecot } from '../../support/dovecot';
import { freePort } from '../../support/freePort';
import { type N8n, sharedN8n } from '../../support/n8n';
import { startProxy } from '../../support/proxy';
import { largeMail, receivedAt, sampleMail } from '../../support/sampleMail';
import {
	eventually,
	folder,
	mails,
	numbered,
	type Protocol,
	PROTOCOLS,
	publish,
	watch,
} from './rig';

let n8n: N8n;
let dovecot: Dovecot;

beforeAll(async () => {
	[n8n, dovecot] = await Promise.all([sharedN8n(), startDovecot()]);
});
afterAll(() => Promise.all([n8n?.close(), dovecot?.close()]));

describe.each(PROTOCOLS)('%s', (protocol) => {
	test('mail is deleted only after its execution succeeded, and old or flagged mail never', async () => {
		const user = dovecot.user();
		user.write(mails('old'));
		const parameters = { afterSuccess: 'delete', options: { maxMessageKb: 1 } };
		const run = await publish(n8n, protocol, user.credential(protocol), { parameters });
		const release = run.hold('held');
		await user.deliver(largeMail('large'));
		await user.deliver(sampleMail('held'));
		await run.arrival('held');
		expect(await user.subjects()).toEqual(['old', 'large', 'held']);
		release();
		await eventually(async () => expect(await user.subjects()).toEqual(['old', 'large']));
		expect(run.seen).toMatchObject([
			{ subject: 'large', unreadable: expect.stringContaining('KB') },
			{ subject: 'held', unreadable: '', attempt: 1 },
		]);
		await run.finish();
	});

	test.each([
		['skip', ['large']],
		['delete', []],
	])('On Unreadable Email: %s', async (onUnreadable, left) => {
		const user = dovecot.user();
		user.write([largeMail('large'), sampleMail('small')]);
		const options = { maxMessageKb: 1, onUnreadable, batchSize: 2 };
		const parameters = { startFrom: 'beginning', afterSuccess: 'delete', options };
		const run = await publish(n8n, protocol, user.credential(protocol), { parameters });
		await eventually(async () => expect(await user.subjects()).toEqual(left));
		expect(run.subjects()).toEqual(['small']);
		await run.finish();
	});

	test('a failed mail is retried alone, blocks nothing, and is reported once', async () => {
		const user = dovecot.user();
		if (protocol === 'imap') await user.createFolder('Errors');
		user.write(mails('bad', 'beside', 'later'));
		const options = { batchSize: 2, errorFolder: folder('Errors') };
		const parameters = { startFrom: 'beginning', afterSuccess: 'delete', options };
		const run = await publish(n8n, protocol, user.credential(protocol), { parameters });
		await eventually(async () => expect(await run.reports()).toEqual(['DELIVERY_GIVEN_UP']));
		const runs = run.seen.map(({ subject, attempt }) => `${subject} ${attempt}`);
		expect(runs).toEqual(['bad 1', 'beside 1', 'later 1', 'bad 2', 'beside 2', 'bad 3']);
		expect(new Set(run.seen.map(({ id }) => id)).size).toBe(3);
		const report = (await run.workflow.executions('error')).at(-1)!;
		await n8n.executions.retry(report.id);
		expect(await run.reports()).toEqual(['DELIVERY_GIVEN_UP', 'DELIVERY_EXPIRED']);
		await eventually(async () =>
			expect(await user.subjects()).toEqual(protocol === 'imap' ? [] : ['bad']),
		);
		if (protocol === 'imap') {
			await user.imap(async (client) => {
				await client.mailboxOpen('Errors');
				await client.messageMove('1:*', 'INBOX');
			});
			await eventually(() => expect(run.seen[6]).toMatchObject({ subject: 'bad', attempt: 1 }));
		}
		await run.finish();
	});

	test('two workflows and a person share a mailbox, and renaming replays nothing', async () => {
		const user = dovecot.user();
		const first = await publish(n8n, protocol, user.credential(protocol));
		const second = await publish(n8n, protocol, user.credential(protocol));
		user.write(mails('read'), { flags: ['\\Seen'] });
		await Promise.all([first.arrival('read'), second.arrival('read')]);
		await first.workflow.edit((workflow) => {
			const renamed = JSON.stringify(workflow).replace(/(["'])Trigger\1/g, '$1Inbox$1');
			Object.assign(workflow, JSON.parse(renamed));
		});
		await first.workflow.publish();
		await user.deliver(sampleMail('unread'));
		for (const run of [first, second]) {
			await run.arrival('unread');
			expect(run.subjects()).toEqual(['read', 'unread']);
			await run.finish();
		}
		expect((await user.messages())[1].flags).not.toContain('\\Seen');
	});

	test('a date as the start, filters, a schedule, and added fields', async () => {
		const user = dovecot.user();
		for (const [subject, day] of [
			['invoice early', '2020-01-01'],
			['other', '2022-01-01'],
			['invoice plain', '2022-01-02'],
			['invoice urgent', '2022-01-03'],
		]) {
			const date = new Date(day);
			const priority = subject.endsWith('urgent') ? '1' : null;
			const headers = { ...receivedAt(date), 'X-Priority': priority };
			user.write([sampleMail(subject, { headers })], { date });
		}
		const parameters = {
			mode: 'schedule',
			pollTimes: { item: [{ mode: 'custom', cronExpression: '*/2 * * * * *' }] },
			startFrom: 'date',
			startDate: '2021-01-01T00:00:00',
			filters: { subject: 'INVOICE' },
			options: {
				maxPerInterval: 1,
				defaultFields: { field: [{ name: 'priority', value: '3' }] },
				headerFields: { field: [{ header: 'x-priority', name: 'priority' }] },
			},
		};
		const run = await publish(n8n, protocol, user.credential(protocol), { parameters });
		await run.arrival('invoice urgent');
		expect(run.seen).toMatchObject([
			{ subject: 'invoice plain', priority: '3' },
			{ subject: 'invoice urgent', priority: '1' },
		]);
		await run.finish();
	});

	test('a test in the editor shows the newest matching mail and changes nothing', async () => {
		const user = dovecot.user();
		const files = [{ name: 'a.pdf', content: 'PDF' }];
		user.write([...mails('order 1'), sampleMail('order 2', { files }), ...mails('other')]);
		const parameters = {
			startFrom: 'beginning',
			afterSuccess: 'delete',
			filters: { subject: 'order' },
		};
		const run = await watch(n8n, protocol, user.credential(protocol), { parameters });
		const [item, ...rest] = (await run.workflow.run()).items('Trigger');
		expect([item.json.subject, rest]).toEqual(['order 2', []]);
		expect(String(await n8n.download(item.binary!.attachment_0))).toBe('PDF');
		const flags = (await user.messages()).map((message) => message.flags.includes('\\Seen'));
		expect(flags).toEqual([false, false, false]);
		await run.workflow.publish();
		await eventually(() => expect(run.subjects()).toEqual(['order 2', 'order 1', 'order 2']));
		await run.finish();
	});

	test('a wrong password is refused at publishing, after one sign-in', async () => {
		const user = dovecot.user();
		const proxy = await startProxy(dovecot.ports[`${protocol}s`]);
		const run = await watch(
			n8n,
			protocol,
			user.credential(protocol, { port: proxy.port, password: 'wrong' }),
		);
		await expect(run.workflow.publish()).rejects.toThrow('LOGIN_REFUSED');
		expect(proxy.connections).toBe(1);
		await run.editCredential(user.credential(protocol, { port: proxy.port }));
		await run.workflow.publish();
		await run.finish();
		await proxy.close();
	});
});

test.each([
	['markRead', '\\Seen'],
	['markDeleted', '\\Deleted'],
])('After Success: %s', async (afterSuccess, flag) => {
	const user = dovecot.user();
	const run = await publish(n8n, 'imap', user.credential('imap'), { parameters: { afterSuccess } });
	await user.deliver(sampleMail('new'));
	await eventually(async () => expect((await user.messages())[0].flags).toContain(flag));
	await run.finish();
});

test('settings that cannot work are refused by a test and at publishing, by name', async () => {
	const port = await freePort();
	const cron = {
		mode: 'schedule',
		pollTimes: { item: [{ mode: 'custom', cronExpression: 'often' }] },
	};
	const cases: Array<[Protocol, object, RegExp, object?]> = [
		[
			'imap',
			{ afterSuccess: 'delete', filters: { from: '={{ $vars.sender }}' } },
			/'From' is empty/,
		],
		['imap', { filters: { subject: '={{ $json.subject }}' } }, /'Subject' uses \$json/],
		['imap', cron, /often.*'Poll Times'.*INVALID_SETTING/],
		['imap', { options: { otherFolders: 'Typo' } }, /Typo.*'Other Folders'.*FOLDER_NOT_FOUND/],
		['imap', { afterSuccess: 'move', moveTo: folder('Typo') }, /Typo.*'Move To'/],
		['imap', { options: { errorFolder: folder('Typo') } }, /Typo.*'Error Folder'/],
		['imap', { event: 'flagAdded', flag: 'Flaged' }, /Flaged/],
		['imap', {}, /CONNECT_FAILED/, { port }],
		['pop3', { afterSuccess: 'move' }, /POP3 cannot mark or move/],
		['pop3', { event: 'flagAdded' }, /POP3 has no flags/],
	];
	await Promise.all(
		cases.map(async ([protocol, parameters, message, overrides]) => {
			const run = await watch(n8n, protocol, dovecot.user().credential(protocol, overrides), {
				parameters,
			});
			const { error } = await run.workflow.run();
			expect(`${error?.message} ${error?.description}`).toMatch(message);
			await expect(run.workflow.publish()).rejects.toThrow(message);
			await run.finish();
		}),
	);
});

test('another folder starts afresh, and an old mail that is moved in fires once', async () => {
	const user = dovecot.user();
	await Promise.all(['Other', 'Done'].map((name) => user.createFolder(name)));
	user.write(mails(...numbered(5, 'old')), { date: new Date('2001-01-01') });
	const run = await publish(n8n, 'imap', user.credential('imap'));
	await run.workflow.edit(({ nodes }) => {
		const moving = { folder: folder('Other'), afterSuccess: 'move', moveTo: folder('Done') };
		Object.assign(nodes[0].parameters, moving);
	});
	await run.workflow.publish();
	await user.imap(async (client) => {
		await client.mailboxOpen('INBOX');
		await client.messageMove('1:4', 'Other');
	});
	await eventually(async () => expect(await user.subjects('Done')).toEqual(numbered(4, 'old')));
	expect(run.subjects()).toEqual(numbered(4, 'old'));
	await run.finish();
});

test('after a UIDVALIDITY change, new mail arrives and old mail is not replayed', async () => {
	const user = dovecot.user();
	user.write(mails('before the start'));
	const run = await publish(n8n, 'imap', user.credential('imap'));
	await user.deliver(sampleMail('finished'));
	await run.workflow.waitForExecutions(1, 'success');
	await user.changeUidValidity();
	user.write(mails(...numbered(3)));
	await run.arrival('mail 2');
	expect(run.subjects()).toEqual(['finished', ...numbered(3)]);
	await run.finish();
});

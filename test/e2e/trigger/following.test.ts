import { type Dovecot, type DovecotUser, startDovecot } from '../../support/dovecot';
import { type N8n, type NodeSpec, sharedN8n, startN8n } from '../../support/n8n';
import { sampleMail } from '../../support/sampleMail';
import {
	eventually,
	expectGivenUpAtReplyLimit,
	folder,
	mails,
	numbered,
	publish,
	watch,
} from './rig';

let n8n: N8n;
let dovecot: Dovecot;

beforeAll(async () => {
	[n8n, dovecot] = await Promise.all([sharedN8n(), startDovecot()]);
});
afterAll(() => Promise.all([n8n?.close(), dovecot?.close()]));

async function userWith(...folders: string[]) {
	const user = dovecot.user();
	for (const name of folders) await user.createFolder(name);
	return user;
}

const inFolder = (user: DovecotUser, path: string, work: (client: any) => Promise<unknown>) =>
	user.imap(async (client) => {
		await client.mailboxOpen(path);
		await work(client);
	});

const givenUp = async (run: Awaited<ReturnType<typeof watch>>) =>
	(await run.operate('status')).json()[0].givenUp.map(({ subject }) => subject);

test('an execution that is stopped in the queue of a concurrency limit holds up nothing', async () => {
	const limited = await startN8n({ env: { N8N_CONCURRENCY_PRODUCTION_LIMIT: '1' } });
	try {
		const [busy, user] = [dovecot.user(), dovecot.user()];
		const blocker = await publish(limited, 'imap', busy.credential('imap'));
		const run = await publish(limited, 'imap', user.credential('imap'));
		const release = blocker.hold('slow');
		await busy.deliver(sampleMail('slow'));
		await blocker.arrival('slow');
		await user.deliver(sampleMail('stopped'));
		await eventually(async () => expect(await run.workflow.executions('new')).toHaveLength(1));
		await limited.executions.stop((await run.workflow.executions('new'))[0].id);
		release();
		await user.deliver(sampleMail('later'));
		await eventually(() => expect(run.subjects().sort()).toEqual(['later', 'stopped']), 90_000);
	} finally {
		await limited.close();
	}
});

test.concurrent(
	'an email that the workflow moves before it fails is retried, reported and listed',
	async () => {
		const user = await userWith('Done');
		const move: NodeSpec = {
			type: 'mailroom',
			credentials: [await n8n.createCredential('mailroomImapApi', user.credential('imap'))],
			parameters: { operation: 'move', moveTo: folder('Done') },
		};
		const stop = { type: 'stopAndError', parameters: { errorMessage: 'It failed after the Move' } };
		const run = await publish(n8n, 'imap', user.credential('imap'), {
			parameters: { options: { maxAttempts: 2 } },
			then: [move, stop],
		});
		await user.deliver(sampleMail('order'));
		await eventually(async () => expect(await givenUp(run)).toEqual(['order']), 90_000);
		expect(run.seen).toMatchObject([
			{ folder: 'INBOX', attempt: 1 },
			{ folder: 'Done', attempt: 2, id: run.seen[0].id },
		]);
		expect((await run.operate('status')).json()[0].givenUp[0].reason).toBe(
			'It failed after the Move',
		);
		await eventually(
			async () => expect(await run.reports()).toEqual(['DELIVERY_GIVEN_UP']),
			90_000,
		);
		expect((await run.operate('retry')).json()).toMatchObject([{ subject: 'order' }]);
		await eventually(
			() => expect(run.seen[2]).toMatchObject({ folder: 'Done', attempt: 1 }),
			30_000,
		);
		await run.finish();
	},
);

test.concurrent(
	'between attempts, a filed email succeeds and a deleted one is reported',
	async () => {
		const user = await userWith('Filed');
		user.write(mails('bad filed', 'bad deleted'));
		const run = await watch(n8n, 'imap', user.credential('imap'), {
			parameters: { startFrom: 'beginning', afterSuccess: 'delete' },
		});
		run.control.fails = ({ attempt }) => attempt === 1;
		run.control.onItem = ({ attempt, subject, uid }) =>
			attempt === 1 &&
			inFolder(user, 'INBOX', (client) =>
				subject === 'bad filed'
					? client.messageMove(String(uid), 'Filed', { uid: true })
					: client.messageDelete(String(uid), { uid: true }),
			);
		await run.workflow.publish();
		await eventually(
			async () => expect(await run.reports()).toEqual(['DELIVERY_GIVEN_UP']),
			90_000,
		);
		const [success] = await run.workflow.waitForExecutions(1, 'success');
		expect(success.json('Trigger')).toMatchObject([{ subject: 'bad filed', folder: 'Filed' }]);
		expect(await user.subjects('Filed')).toEqual(['bad filed']);
		await run.finish();
	},
);

test.concurrent.each(['move', 'delete', 'markRead'])(
	'After Success %s reaches emails that go to another watched folder during their executions',
	async (afterSuccess) => {
		const user = await userWith('Other', 'Done');
		const subjects = numbered(12);
		user.write(mails(...subjects));
		const options = { otherFolders: 'Other' };
		const run = await watch(n8n, 'imap', user.credential('imap'), {
			parameters: { startFrom: 'beginning', afterSuccess, moveTo: folder('Done'), options },
		});
		run.control.onItem = ({ uid }) =>
			inFolder(user, 'INBOX', (client) => client.messageMove(String(uid), 'Other', { uid: true }));
		await run.workflow.publish();
		await run.arrival(subjects.at(-1)!);
		await eventually(async () => {
			expect(await user.subjects()).toEqual([]);
			const left = (await user.messages('Other')).map(({ flags }) => flags.includes('\\Seen'));
			expect(left).toEqual(afterSuccess === 'markRead' ? subjects.map(() => true) : []);
		}, 90_000);
		expect(await user.subjects('Done')).toHaveLength(afterSuccess === 'move' ? 12 : 0);
		expect(run.subjects()).toEqual(subjects);
		await run.finish();
	},
);

test.concurrent(
	'on a schedule, Retry runs a moved email at once, and fails for a deleted one',
	async () => {
		const user = await userWith('Filed');
		user.write(mails('bad moved', 'bad deleted'));
		const poll = (cronExpression: string) => ({ item: [{ mode: 'custom', cronExpression }] });
		const run = await publish(n8n, 'imap', user.credential('imap'), {
			parameters: {
				startFrom: 'beginning',
				mode: 'schedule',
				pollTimes: poll('* * * * * *'),
				options: { maxAttempts: 1 },
			},
		});
		await eventually(async () => expect(await run.reports()).toHaveLength(2));
		await run.workflow.unpublish();
		await run.workflow.edit(({ nodes }) => (nodes[0].parameters.pollTimes = poll('0 0 0 29 2 *')));
		await run.workflow.publish();
		await inFolder(user, 'INBOX', async (client) => {
			await client.messageDelete('2');
			await client.messageMove('1', 'Filed');
		});
		run.control.fails = () => false;
		expect((await run.operate('retry', { uid: '1' })).json()).toHaveLength(1);
		await eventually(() => expect(run.seen[2]).toMatchObject({ folder: 'Filed' }), 30_000);
		expect((await run.operate('retry')).error.message).toMatch(/"bad deleted".*was deleted/);
		await run.finish();
	},
);

test.concurrent('Retry runs an email that has lost its flag in the Error Folder', async () => {
	const user = await userWith('Errors');
	user.write(mails('bad'), { flags: ['\\Flagged'] });
	const options = { maxAttempts: 1, errorFolder: folder('Errors') };
	const run = await publish(n8n, 'imap', user.credential('imap'), {
		parameters: { event: 'flagAdded', startFrom: 'beginning', afterSuccess: 'delete', options },
	});
	await eventually(async () => expect(await user.subjects('Errors')).toEqual(['bad']));
	await inFolder(user, 'Errors', (client) => client.messageFlagsRemove('1', ['\\Flagged']));
	run.control.fails = () => false;
	await run.operate('retry');
	await eventually(async () => {
		expect(run.subjects()).toEqual(['bad', 'bad']);
		expect([await user.subjects(), await user.subjects('Errors')]).toEqual([[], []]);
	}, 30_000);
	await run.finish();
});

test.concurrent('a test looks in Other Folders too, also in one with a comma', async () => {
	const user = await userWith('Smith, John', 'Other');
	user.write(mails('older'), { date: new Date('2020-01-01') });
	user.write(mails('newest'), { folder: 'Smith, John' });
	const run = await watch(n8n, 'imap', user.credential('imap'), {
		parameters: { options: { otherFolders: 'Other, "Smith, John"' } },
	});
	expect((await run.workflow.run()).json('Trigger')).toMatchObject([{ subject: 'newest' }]);
	await run.workflow.publish();
	await eventually(async () => expect((await run.operate('status')).json()).toHaveLength(3));
	await run.finish();
	await n8n.rest.post(`workflows/${run.workflow.id}/archive`);
	expect((await run.operate('status')).json()).toEqual([]);
});

test.concurrent(
	'Engine 2.0 refuses the publishing, and a later change to it is reported',
	async () => {
		const user = dovecot.user();
		const run = await watch(n8n, 'imap', user.credential('imap'), {
			settings: { engineType: 'v2' },
		});
		const useEngine = (type: string) =>
			run.workflow.edit(({ settings }) => (settings.engineType = type));
		await expect(run.workflow.publish()).rejects.toThrow(/Engine 2\.0.*HOST_UNSUPPORTED/);
		await useEngine('v1');
		await run.workflow.publish();
		await useEngine('v2');
		await user.deliver(sampleMail('meanwhile'));
		await eventually(async () => {
			expect(await run.reports()).toEqual(['HOST_UNSUPPORTED']);
			expect((await run.operate('status')).json()[0].lastError).toContain('Engine 2.0');
		}, 60_000);
		await useEngine('v1');
		await run.arrival('meanwhile', 90_000);
		expect(run.seen).toMatchObject([{ attempt: 1 }]);
		await run.finish();
	},
);

test.concurrent('an email that meets the reply limit is given up at once', () =>
	expectGivenUpAtReplyLimit(n8n, dovecot.user()),
);

test.concurrent('a failed email is retried after its folder is renamed', async () => {
	const user = await userWith('Orders');
	user.write(mails('order'), { folder: 'Orders' });
	const run = await watch(n8n, 'imap', user.credential('imap'), {
		parameters: { startFrom: 'beginning', options: { otherFolders: 'Orders', retryDelay: 8 } },
	});
	run.control.fails = ({ attempt }) => attempt === 1;
	run.control.onItem = ({ attempt }) =>
		attempt === 1 && user.imap((client) => client.mailboxRename('Orders', 'Renamed'));
	await run.workflow.publish();
	await eventually(
		() => expect(run.seen[1]).toMatchObject({ folder: 'Renamed', attempt: 2 }),
		60_000,
	);
	await eventually(
		async () =>
			expect((await run.operate('status')).json()).toMatchObject([
				{ folder: 'INBOX', connected: true },
				{ folder: 'Orders', connected: false, lastError: expect.stringContaining('Other Folders') },
			]),
		30_000,
	);
	await run.finish();
});

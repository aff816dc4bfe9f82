import { largeMail, sampleMail } from '../../../support/sampleMail';
import { waitFor } from '../../../support/waitFor';
import { count, failsWith, mailroom, serverWith, subjects } from './setup';

const deleting = (options = {}, rest = {}) => ({
	afterReceive: 'delete',
	options: { maxMessageKb: 1, ...options },
	...rest,
});
const two = () => [sampleMail('a'), sampleMail('b')];
const POLICIES = ['flag', 'skip', 'stop', 'delete'];

test.each([
	['flag', ['large', 'a'], ['uid-1'], 'output all the same'],
	['skip', ['a'], ['uid-1'], 'skipped'],
	['delete', ['a'], [], 'deleted'],
])('%s: an oversized mail is reported and not downloaded', async (policy, output, left, hint) => {
	const server = await serverWith([largeMail('large'), sampleMail('a')]);
	const node = mailroom(server, deleting({ onUnreadable: policy }));
	expect(subjects(await node.run())).toEqual(output);
	expect(server.uids()).toEqual(left);
	expect(count(server, 'RETR')).toBe(1);
	expect(node.hints).toEqual([expect.stringContaining(hint)]);
	expect(node.log[0]).toMatch(/^warn .*uid-1.*Max Email Size/);
});

test('stop: nothing is deleted, not even the mail before the unreadable one', async () => {
	const server = await serverWith([sampleMail('a'), largeMail('large')]);
	const run = mailroom(server, deleting({ onUnreadable: 'stop' })).run();
	await expect(run).rejects.toMatchObject(failsWith('EMAIL_UNREADABLE'));
	expect(server.uids()).toHaveLength(2);
});

test('unreadable mail that the kind filter leaves out is not deleted', async () => {
	const server = await serverWith([largeMail('large')]);
	const parameters = deleting({ onUnreadable: 'delete' }, { filters: { kind: ['bounce'] } });
	expect(await mailroom(server, parameters).run()).toEqual([]);
	expect(server.uids()).toHaveLength(1);
});

test('flagged mail at the head does not starve a limited run', async () => {
	const server = await serverWith([largeMail('x'), largeMail('y'), ...two(), sampleMail('c')]);
	const run = async () => subjects(await mailroom(server, deleting({}, { limit: 2 })).run());
	expect([await run(), await run(), await run()]).toEqual([
		['a', 'b'],
		['x', 'c'],
		['x', 'y'],
	]);
});

test.each(POLICIES)('%s: a broken link is an error, and deletes nothing', async (onUnreadable) => {
	const server = await serverWith(two(), {
		fault: ({ line }) => line === 'RETR 2' && { afterBytes: 30, cut: 'close' },
	});
	const run = mailroom(server, deleting({ onUnreadable })).run();
	await expect(run).rejects.toMatchObject(failsWith('CONNECTION_LOST'));
	expect(server.uids()).toHaveLength(2);
});

test.each(POLICIES)('%s: a full disk is an error, and deletes nothing', async (onUnreadable) => {
	const server = await serverWith([sampleMail('a', { files: [{ name: 'a', content: 'a' }] })]);
	const helpers = { prepareBinaryData: () => Promise.reject(new Error('ENOSPC')) };
	const run = mailroom(server, deleting({ onUnreadable }), { helpers }).run();
	await expect(run).rejects.toMatchObject(failsWith('FILE_NOT_SAVED'));
	expect(server.uids()).toHaveLength(1);
});

test('a mail that does not come at first is asked for again', async () => {
	let refusals = 1;
	const server = await serverWith(two(), {
		fault: ({ line }) => line === 'RETR 1' && refusals-- > 0 && { reply: '-ERR busy' },
	});
	expect(await mailroom(server).run()).toMatchObject([
		{ json: { subject: 'a', unreadable: '' } },
		{ json: { subject: 'b' } },
	]);
});

test.each([
	['flag', ['a', 'b']],
	['delete', ['b']],
])('%s: a mail that never comes is reported, and stays', async (onUnreadable, output) => {
	const server = await serverWith(two(), {
		fault: ({ line }) => line === 'RETR 1' && { reply: '-ERR damaged' },
	});
	const node = mailroom(server, deleting({ onUnreadable }));
	expect(subjects(await node.run())).toEqual(output);
	expect(node.log[0]).toContain('did not hand it over');
	expect(server.uids()).toEqual(['uid-1']);
});

test('a mail whose headers never come is reported, stays, and blocks no filter', async () => {
	const server = await serverWith(two(), {
		fault: ({ line }) => /^(TOP|RETR) 1/.test(line) && { reply: '-ERR damaged' },
	});
	const node = mailroom(
		server,
		deleting({ onUnreadable: 'delete' }, { filters: { subject: 'b' } }),
	);
	expect(subjects(await node.run())).toEqual(['b']);
	expect(node.hints).toEqual([expect.stringContaining('1 email (UID uid-1)')]);
	expect(server.uids()).toEqual(['uid-1']);
});

test('a delete that is refused for all is an error, so no mail is processed twice', async () => {
	const server = await serverWith(two(), { refuseDelete: () => true });
	await expect(mailroom(server, deleting()).run()).rejects.toMatchObject(
		failsWith('COMMAND_REFUSED'),
	);
});

test('a delete that is refused in part keeps the output, and adds the error', async () => {
	const server = await serverWith(two(), { refuseDelete: (uid) => uid === 'uid-2' });
	const node = mailroom(server, deleting());
	expect(await node.run()).toMatchObject([
		{ json: { subject: 'a' } },
		{ json: { subject: 'b' } },
		{ json: { details: { code: 'COMMAND_REFUSED' } } },
	]);
	expect(server.uids()).toEqual(['uid-2']);
	expect(node.hints).toEqual([expect.stringContaining('last item')]);
});

describe('with a sound account and one that refuses the password', () => {
	async function accounts(badItem: number, parameters: object, continueOnFail = false) {
		const server = await serverWith(two());
		const credential = (item: number) => ({
			...server.credential(),
			...(item === badItem && { user: 'other@example.com' }),
		});
		const items = [{ json: {} }, { json: {} }];
		return await mailroom(server, parameters, { credential, items, continueOnFail }).run();
	}
	const mailThenError = (item: number) => [
		{ json: { subject: 'a' } },
		{ json: { subject: 'b' } },
		{ json: { details: { code: 'LOGIN_REFUSED' } }, pairedItem: { item } },
	];

	test('the node fails if nothing was changed', async () => {
		await expect(accounts(1, {})).rejects.toMatchObject({ context: { itemIndex: 1 } });
	});

	test('mail that is already deleted reaches the output', async () => {
		expect(await accounts(1, deleting())).toMatchObject(mailThenError(1));
	});

	test('the error is never first, where it would make n8n retry and drop the mail', async () => {
		expect(await accounts(0, deleting(), true)).toMatchObject(mailThenError(0));
	});
});

test('cancelling during a download drops the link, and deletes nothing', async () => {
	const execution = new AbortController();
	const server = await serverWith(two(), {
		fault({ line }) {
			if (line === 'RETR 2') execution.abort();
			return line === 'RETR 2' && { cut: 'stall' };
		},
	});
	const run = mailroom(server, deleting(), { signal: execution.signal }).run();
	await expect(run).rejects.toMatchObject(failsWith('CANCELLED'));
	await waitFor(() => server.openConnections === 0);
	expect(server.uids()).toHaveLength(2);
});

test('leaving mail hides none on a server that hides what was retrieved', async () => {
	const server = await serverWith(two(), { gmail: true });
	expect(await mailroom(server).run()).toHaveLength(2);
	await waitFor(() => server.openConnections === 0);
	expect(server.uids()).toHaveLength(2);
});

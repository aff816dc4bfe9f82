import fc from 'fast-check';

import { uidSets } from '../../../nodes/mail/imap/uidSets';
import { AccountSession } from '../../../nodes/mail/mailbox/AccountSession';
import type { MailAction } from '../../../nodes/mail/mailbox/mailbox';
import { inSet } from '../../support/imapServer/syntax';
import { mail, open, sent, serve, state, without } from './setup';

const move: MailAction = { type: 'move', folder: 'Done' };
const folders = { Done: {} };

test('marks read, unread and deleted, and removes nothing', async () => {
	const server = await serve(3);
	const mailbox = await open(server);
	await mailbox.apply({ type: 'markRead' }, ['1', '2', '99']);
	await mailbox.apply({ type: 'markUnread' }, ['2']);
	await mailbox.apply({ type: 'markDeleted' }, ['3']);
	await mailbox.close();
	expect(state(server)).toEqual(['1 \\Seen', '2', '3 \\Deleted']);
});

describe.each([[[]], [['UIDPLUS']], [['MOVE']], [['MOVE', 'UIDPLUS']]])('without %j', (lacks) => {
	async function shared() {
		const server = await serve(3, { ...without(...lacks), folders });
		server.addMail(mail('theirs'), { flags: ['\\Deleted'] });
		return { server, mailbox: await open(server) };
	}

	test('deleting spares what others have flagged', async () => {
		const { server, mailbox } = await shared();
		await mailbox.apply({ type: 'delete' }, ['1', '3', '99']);
		await mailbox.apply({ type: 'delete' }, []);
		expect(state(server)).toEqual(['2', '4 \\Deleted']);
	});

	test('moving spares it too, and tells the new UIDs where the server does', async () => {
		const { server, mailbox } = await shared();
		expect(await mailbox.apply(move, ['3', '2', '99'])).toEqual({
			folder: 'Done',
			uidValidity: String(server.folder('Done').uidValidity),
			uids: new Map(lacks.includes('UIDPLUS' as never) ? [] : Object.entries({ 2: '1', 3: '2' })),
		});
		expect([state(server), state(server, 'Done')]).toEqual([
			['1', '4 \\Deleted'],
			['1', '2'],
		]);
	});

	test('a refused move is reported, and trying again leaves one copy', async () => {
		const { server, mailbox } = await shared();
		server.faults.refuseDelete = true;
		await expect(mailbox.apply(move, ['1'])).rejects.toMatchObject({
			code: 'COMMAND_REFUSED',
			response: expect.stringContaining('NOPERM'),
		});
		expect(state(server)).toContain('4 \\Deleted');
		server.faults.refuseDelete = false;
		await mailbox.apply(move, ['1']);
		expect([state(server), state(server, 'Done')]).toEqual([['2', '3', '4 \\Deleted'], ['1']]);
	});
});

test('a move that stopped halfway spares no copy of the same UID in another folder', async () => {
	const server = await serve(1, { ...without('MOVE'), folders: { ...folders, Other: {} } });
	server.addMail(mail('other'), { folder: 'Other' });
	const session = new AccountSession(server.account(), {}, { dedicated: true });
	const moveFrom = async (folder: string) => {
		await session.mailbox(folder, 'write');
		await (await session.destination('Done')).move(['1']);
	};
	server.faults.refuseDelete = true;
	await expect(moveFrom('INBOX')).rejects.toMatchObject({ code: 'COMMAND_REFUSED' });
	server.faults.refuseDelete = false;
	await moveFrom('Other');
	session.abort();
	expect([state(server, 'Other'), state(server, 'Done')]).toEqual([[], ['1', '2']]);
});

test('does not expunge when it cannot lift the mark of another', async () => {
	const server = await serve(1, without('UIDPLUS'));
	server.addMail(mail('theirs'), { flags: ['\\Deleted'] });
	server.faults.command = ({ line }) => (line.includes('-FLAGS') ? 'OK Ignored' : undefined);
	await expect((await open(server)).apply({ type: 'delete' }, ['1'])).rejects.toMatchObject({
		code: 'COMMAND_REFUSED',
	});
	expect(sent(server, 'EXPUNGE')).toEqual([]);
});

test('reports a delete that the server answers with OK and ignores', async () => {
	const server = await serve(2);
	server.faults.command = ({ name }) => (name === 'UID EXPUNGE' ? 'OK Ignored' : undefined);
	await expect((await open(server)).apply({ type: 'delete' }, ['1'])).rejects.toThrow('kept 1');
});

test('an email that another program removes meanwhile is not taken for the deleted one', async () => {
	const server = await serve(2);
	server.faults.command = ({ name }, client) => {
		if (name !== 'UID EXPUNGE') return undefined;
		server.folder().remove([server.folder().mails[1]]);
		client.sync();
		return 'OK Ignored';
	};
	await expect((await open(server)).apply({ type: 'delete' }, ['1'])).rejects.toThrow('kept 1');
});

test.each<MailAction>([{ type: 'markRead' }, { type: 'markDeleted' }, { type: 'delete' }, move])(
	'refuses %j where it would not last',
	async (action) => {
		for (const INBOX of [{ readOnly: true }, { permanentFlags: ['\\Flagged', '\\*'] }]) {
			const server = await serve(1, { folders: { ...folders, INBOX } });
			const mailbox = await open(server);
			const refusal = { code: 'FOLDER_READ_ONLY' };
			await expect(mailbox.checkAction(action)).rejects.toMatchObject(refusal);
			await expect(mailbox.apply(action, ['1'])).rejects.toMatchObject(refusal);
			expect([state(server), state(server, 'Done')]).toEqual([['1'], []]);
		}
	},
);

test.each([
	['Missing', 'FOLDER_NOT_FOUND'],
	['inbox', 'INVALID_SETTING'],
])('refuses a move to %s beforehand', async (folder, code) => {
	const mailbox = await open(await serve(1));
	await expect(mailbox.checkAction({ type: 'move', folder })).rejects.toMatchObject({ code });
});

test('UID sets name exactly the UIDs given, within the limits', () => {
	const uids = fc.array(fc.integer({ min: 1, max: 2000 }), { maxLength: 800, size: 'max' });
	const property = fc.property(uids, fc.integer({ min: 1, max: 1000 }), (given, limit) => {
		const sets = uidSets(given.map(String), limit);
		const all = Array.from({ length: 2001 }, (_, uid) => uid);
		expect(sets.flatMap(({ text }) => all.filter(inSet(text, 0)))).toEqual(
			[...new Set(given)].sort((a, b) => a - b),
		);
		expect(sets.every((set) => set.uids.length <= limit && set.text.length < 930)).toBe(true);
	});
	fc.assert(property, { seed: 7, numRuns: 25 });
});

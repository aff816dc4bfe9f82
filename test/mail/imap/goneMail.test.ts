import type { MailAction } from '../../../nodes/mail/mailbox/mailbox';
import { open, serve, state, without } from './setup';

const GONE = 'NO [EXPUNGEISSUED] Some of the requested messages no longer exist.';
const move: MailAction = { type: 'move', folder: 'Done' };

describe.each([
	['UID MOVE', {}],
	['UID COPY', without('MOVE')],
])('a %s that is refused because a mail is gone', (command, options) => {
	test('is repeated for the other mails', async () => {
		const server = await serve(3, { folders: { Done: {} }, ...options });
		server.faults.command = ({ name }) => {
			const inbox = server.folder();
			if (name !== command || inbox.mails.length < 3) return undefined;
			inbox.remove([inbox.mails[1]]);
			return GONE;
		};
		const relocation = await (await open(server)).apply(move, ['1', '2', '3']);
		expect([state(server), state(server, 'Done')]).toEqual([[], ['1', '2']]);
		expect([...relocation!.uids.keys()]).toEqual(['1', '3']);
	});

	test('fails and deletes nothing if none is', async () => {
		const server = await serve(2, { folders: { Done: {} }, ...options });
		server.faults.command = ({ name }) => (name === command ? GONE : undefined);
		await expect((await open(server)).apply(move, ['1', '2'])).rejects.toMatchObject({
			code: 'COMMAND_REFUSED',
		});
		expect(state(server)).toEqual(['1', '2']);
	});
});

test('a search that is refused in those words is not taken for an empty folder', async () => {
	const server = await serve(2);
	server.faults.command = ({ name }) => (name === 'UID SEARCH' ? GONE : undefined);
	expect(await (await open(server)).search()).toEqual(['1', '2']);
});

import { sampleMail } from '../../support/sampleMail';
import { n8n, nodesFor, userWith } from '../receive/setup';

test('creating "P / 2027" makes 2027 in P, with no space in either name', async () => {
	const user = userWith([]);
	const node = await nodesFor('imap', user.credential('imap'));

	const run = await n8n.run([node({ resource: 'folder', operation: 'create', path: 'P / 2027' })]);

	const folders = await user.imap((client) => client.list());
	const made = folders.filter(({ path }) => path.startsWith('P'));
	expect(made.map(({ name }) => name)).toEqual(['P', '2027']);
	expect(run.json()).toEqual([{ folder: made[1].path, created: true }]);
});

test('Move to a missing folder names Create Folder, which solves it', async () => {
	const user = userWith([sampleMail('Order')]);
	const node = await nodesFor('imap', user.credential('imap'));
	const moveTo = { __rl: true, mode: 'path', value: 'Orders' };
	const move = (options: object) =>
		n8n.run([node(), node({ operation: 'move', moveTo, options }, { name: 'Move' })]);

	expect((await move({})).error.description).toContain("Turn on the option 'Create Folder'");
	expect(await user.subjects('INBOX')).toEqual(['Order']);

	await move({ createFolder: true });
	expect(await user.subjects('Orders')).toEqual(['Order']);
});

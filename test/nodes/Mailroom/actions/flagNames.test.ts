import { resolveFlags } from '../../../../nodes/mail/imap/flags';
import { act, received, serve, state } from './setup';

test.each([
	['Starred', ['\\Flagged']],
	['replied', ['\\Answered']],
	['\\Seen $Paid', ['\\Seen', '$Paid']],
	...['Ready', 'Lead', 'Sent', '$Flaged', 'To_do', 'Reviewed'].map((word) => [word, [word]]),
])('%s is %j', (typed, flags) => expect(resolveFlags([typed as string]).present).toEqual(flags));

test.each(['Flaged', 'flag', 'Stared', 'Unraed', 'Answerd', 'Delete', 'Drafts', 'Sene'])(
	'%s is not taken for a keyword',
	(typed) => expect(() => resolveFlags([typed])).toThrow('The nearest is'),
);

test('Set Flags refuses a keyword with a space, and sets none', async () => {
	const server = await serve(1);
	const parameters = { operation: 'setFlags', addKeywords: 'Paid, To do' };
	await expect(act(server, parameters, await received(server))).rejects.toThrow('"To do" is not');
	expect(state(server)).toEqual(['1']);
});

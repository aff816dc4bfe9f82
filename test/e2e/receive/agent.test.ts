import { runAgent } from '../../support/n8n/agent';
import { sampleMail } from '../../support/sampleMail';
import { startSmtpServer } from '../../support/smtpServer';
import { n8n, nodesFor, userWith } from './setup';

test('an AI Agent searches, waits and moves with the node as its tools', async () => {
	const user = userWith([sampleMail('newsletter'), sampleMail('invoice')]);
	await user.createFolder('Done');
	const node = await nodesFor('imap', user.credential('imap'));
	const tools = {
		Search: { filters: { subject: "={{ $fromAI('subject') }}" } },
		Await: { operation: 'wait', timeLimit: 1, includeExisting: true },
		File: {
			operation: 'move',
			uid: "={{ $fromAI('uid') }}",
			moveTo: { __rl: true, mode: 'path', value: 'Done' },
		},
	};
	const results = await runAgent(
		n8n,
		Object.entries(tools).map(([name, parameters]) =>
			node(parameters, { type: 'mailroomTool', name }),
		),
		[
			['Search', { subject: 'invoice' }],
			['Await', {}],
			['File', { uid: '2' }],
		],
	);
	expect(results).toMatchObject([
		[{ subject: 'invoice', uid: '2' }],
		[{ subject: 'newsletter' }],
		[{ folder: 'Done' }],
	]);
	expect(await user.subjects('Done')).toEqual(['invoice']);
});

test('an agent finds the newest of 60 emails in few words, hears of the cut, and drafts a reply', async () => {
	const quoted = '> An earlier line of this long conversation, quoted once more.\r\n'.repeat(45);
	const mails = Array.from({ length: 60 }, (_, i) => {
		const question = `Hello, where is order ${i}? It was due on Monday and has not come. `.repeat(
			3,
		);
		const text = `${question}\r\n\r\nOn Tue, 3 Mar 2026 at 10:00, Shop <shop@example.com> wrote:\r\n${quoted}`;
		const headers = { From: `Customer <c${i}@example.org>`, 'In-Reply-To': `<${i}@shop.example>` };
		return sampleMail(`Order ${i}`, { text, headers });
	});
	const user = userWith(mails);
	await user.createFolder('Drafts');
	const imap = await n8n.createCredential('mailroomImapApi', user.credential('imap'));
	const smtp = await startSmtpServer({ security: 'tls' });
	const optional = (name: string) => `={{ $fromAI('${name}', '', 'string', '') }}`;
	const tools = [
		{
			type: 'mailroomTool',
			name: 'Search',
			credentials: [imap],
			parameters: {
				output: 'compact',
				filters: { from: optional('from'), since: optional('since') },
			},
		},
		{
			type: 'mailroomSendTool',
			name: 'Draft',
			credentials: [await n8n.createCredential('mailroomSmtpApi', smtp.credential), imap],
			parameters: {
				operation: 'reply',
				saveTo: 'drafts',
				from: 'shop@example.com',
				messageId: "={{ $fromAI('email') }}",
				message: "={{ $fromAI('text') }}",
			},
		},
	];
	let offered = {};
	const [all, none, one, draft] = await runAgent(
		n8n,
		tools,
		[
			['Search', {}],
			['Search', { from: 'nobody@example.org' }],
			['Search', { from: 'c5@example.org', since: '' }],
			['Draft', { email: '<Order5@example.com>', text: 'Order 5 ships today.' }],
		],
		(descriptions) => (offered = descriptions),
	).finally(() => smtp.stop());

	expect(JSON.stringify(all).length).toBeLessThan(40_000);
	expect(all).toHaveLength(51);
	expect(all[0]).toMatchObject({
		subject: 'Order 59',
		message: expect.stringContaining('order 59'),
	});
	expect(all.at(-1).note).toMatch(/limit of 50 cut the list.*newest.*60 emails/);
	expect(none).toEqual([{ note: expect.stringContaining('No email matches') }]);
	expect(one).toMatchObject([{ messageId: '<Order5@example.com>' }]);
	expect(draft).toMatchObject([{ status: 'draft' }]);
	expect(offered).toEqual({
		Search: 'Get many emails in Mailroom',
		Draft: 'Reply to a received email in Mailroom Send',
	});
	expect(await user.subjects('Drafts')).toEqual(['Re: Order 5']);
	expect(smtp.mails).toEqual([]);
});

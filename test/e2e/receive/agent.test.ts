import { runAgent } from '../../support/n8n/agent';
import { sampleMail } from '../../support/sampleMail';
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

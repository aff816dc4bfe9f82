import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

import { sampleMail } from '../../support/sampleMail';
import { n8n, nodesFor, userWith } from './setup';

const AI = '@n8n/n8n-nodes-langchain';

/** Stands in for a chat model: calls the tools in turn, then answers with what they gave. */
async function startModel(calls: Array<[tool: string, input: object]>) {
	const server = createServer(async (request, response) => {
		const { messages } = (await json(request)) as { messages: any[] };
		const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
		const [name, input] = calls[results.length] ?? [];
		const call = { name, arguments: JSON.stringify(input) };
		const message = name
			? { content: '', tool_calls: [{ id: name, type: 'function', function: call }] }
			: { content: JSON.stringify(results) };
		response.setHeader('content-type', 'application/json');
		response.end(JSON.stringify({ choices: [{ message: { role: 'assistant', ...message } }] }));
	});
	await once(server.listen(0, '127.0.0.1'), 'listening');
	return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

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
	const model = await startModel([
		['Search', { subject: 'invoice' }],
		['Await', {}],
		['File', { uid: '2' }],
	]);
	try {
		const workflow = await n8n.createWorkflow([
			{
				type: `${AI}.agent`,
				name: 'Agent',
				typeVersion: 3.1,
				parameters: { promptType: 'define', text: 'File the invoice' },
			},
			{
				type: `${AI}.lmChatOpenAi`,
				name: 'Model',
				credentials: [await n8n.createCredential('openAiApi', { apiKey: 'none', url: model.url })],
				after: [],
			},
			...Object.entries(tools).map(([name, parameters]) =>
				node(parameters, { type: 'mailroomTool', name, after: [] }),
			),
		]);
		await workflow.edit(({ connections }) => {
			const toAgent = (type: string) => ({ [type]: [[{ node: 'Agent', type, index: 0 }]] });
			connections.Model = toAgent('ai_languageModel');
			for (const name of Object.keys(tools)) connections[name] = toAgent('ai_tool');
		});
		const [{ output }] = (await workflow.run()).json('Agent');
		expect(JSON.parse(output).map((result: string) => JSON.parse(result))).toMatchObject([
			[{ subject: 'invoice', uid: '2' }],
			[{ subject: 'newsletter' }],
			[{ folder: 'Done' }],
		]);
		expect(await user.subjects('Done')).toEqual(['invoice']);
	} finally {
		model.server.close();
	}
});

import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

import type { N8n } from './N8n';
import type { NodeSpec } from './workflowJson';

const AI = '@n8n/n8n-nodes-langchain';

/** Stands in for a chat model: calls the tools in turn, then answers with what they gave. */
export async function startModel(calls: Array<[tool: string, input: object]>) {
	/** The description of each tool that the model was offered, by name. */
	const offered: Record<string, string> = {};
	const server = createServer(async (request, response) => {
		const { messages, tools = [] } = (await json(request)) as { messages: any[]; tools?: any[] };
		for (const { function: tool } of tools) offered[tool.name] = tool.description;
		const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
		const [name, input] = calls[results.length] ?? [];
		const call = { name, arguments: JSON.stringify(input) };
		const message = name
			? {
					content: '',
					tool_calls: [{ id: `call${results.length}`, type: 'function', function: call }],
				}
			: { content: JSON.stringify(results) };
		response.setHeader('content-type', 'application/json');
		response.end(JSON.stringify({ choices: [{ message: { role: 'assistant', ...message } }] }));
	});
	await once(server.listen(0, '127.0.0.1'), 'listening');
	return { server, offered, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** Runs an AI Agent that makes these calls to these tools, and gives what each call returned. */
export async function runAgent(
	n8n: N8n,
	tools: NodeSpec[],
	calls: Array<[tool: string, input: object]>,
	onOffer?: (descriptions: Record<string, string>) => void,
) {
	const model = await startModel(calls);
	try {
		const workflow = await n8n.createWorkflow([
			{
				type: `${AI}.agent`,
				name: 'Agent',
				typeVersion: 3.1,
				parameters: { promptType: 'define', text: 'Do the work' },
			},
			{
				type: `${AI}.lmChatOpenAi`,
				name: 'Model',
				credentials: [await n8n.createCredential('openAiApi', { apiKey: 'none', url: model.url })],
				after: [],
			},
			...tools.map((tool) => ({ ...tool, after: [] })),
		]);
		await workflow.edit(({ connections }) => {
			const toAgent = (type: string) => ({ [type]: [[{ node: 'Agent', type, index: 0 }]] });
			connections.Model = toAgent('ai_languageModel');
			for (const { name } of tools) connections[name!] = toAgent('ai_tool');
		});
		const [{ output }] = (await workflow.run()).json('Agent');
		onOffer?.(model.offered);
		return JSON.parse(output).map((result: string) => JSON.parse(result));
	} finally {
		model.server.close();
	}
}

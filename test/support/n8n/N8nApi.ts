import { randomUUID } from 'node:crypto';
import type { IBinaryData, INodeListSearchResult } from 'n8n-workflow';

import { Executions } from './Execution';
import { RestClient } from './RestClient';
import { type InputItem, Workflow } from './Workflow';
import {
	type Credential,
	credentialsByType,
	fullTypeName,
	type NodeSpec,
	workflowJson,
} from './workflowJson';

/** What a person does in n8n's editor. */
export class N8nApi {
	readonly rest: RestClient;
	readonly executions: Executions;
	protected readonly workflows: Workflow[] = [];

	constructor(readonly url: string) {
		this.rest = new RestClient(url);
		this.executions = new Executions(this.rest);
	}

	async createCredential(type: string, data: object, name = randomUUID() as string) {
		const { id } = await this.rest.post('credentials', { name, type, data });
		return { id, name, type } as Credential;
	}

	/** Saves a credential and presses its Test button. */
	async testCredential(type: string, data: object): Promise<{ status: string; message: string }> {
		const credential = await this.createCredential(type, data);
		return this.rest.post('credentials/test', { credentials: { ...credential, data } });
	}

	createWorkflow(nodes: NodeSpec[], settings: object = {}) {
		return this.importWorkflow({ ...workflowJson(nodes), settings });
	}

	/** Takes a workflow as the editor exports it. */
	async importWorkflow(json: { settings?: object; [key: string]: unknown }) {
		const settings = { executionOrder: 'v1', ...json.settings };
		const { id } = await this.rest.post('workflows', { name: randomUUID(), ...json, settings });
		const workflow = new Workflow(this.rest, id);
		this.workflows.push(workflow);
		return workflow;
	}

	/** Creates a workflow, runs it as the editor does and waits for the end. */
	async run(nodes: NodeSpec[], items?: InputItem[]) {
		return (await this.createWorkflow(nodes)).run(items);
	}

	/** The bytes of an item's file, fetched as the editor's Download button does. */
	async download({ id, data }: IBinaryData) {
		if (!id) return Buffer.from(data, 'base64');
		const query = new URLSearchParams({ id, action: 'download' });
		const response = await this.rest.fetch(`/rest/binary-data?${query}`);
		if (!response.ok) throw new Error(`Downloading ${id} gave ${response.status}`);
		return Buffer.from(await response.arrayBuffer());
	}

	listSearch(node: NodeSpec, methodName: string, filter?: string): Promise<INodeListSearchResult> {
		return this.askNode('resource-locator-results', node, { methodName, filter });
	}

	private askNode(endpoint: string, node: NodeSpec, question: object) {
		return this.rest.post(`dynamic-node-parameters/${endpoint}`, {
			nodeTypeAndVersion: { name: fullTypeName(node.type), version: node.typeVersion ?? 1 },
			path: 'parameters',
			currentNodeParameters: node.parameters ?? {},
			credentials: credentialsByType(node.credentials),
			...question,
		});
	}
}

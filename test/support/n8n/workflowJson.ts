import { randomUUID } from 'node:crypto';
import type { IConnections, INode } from 'n8n-workflow';

import { PACKAGE_NAME } from './installPackage';

export interface Credential {
	id: string;
	name: string;
	type: string;
}

export interface NodeSpec extends Partial<Omit<INode, 'credentials' | 'parameters'>> {
	/** `mailroomSend`, `noOp`, or a full name. It is also the node's name, unless one is given. */
	type: string;
	parameters?: object;
	credentials?: Credential[];
	/** The nodes that feed this one, `[name, 1]` for a second output. By default the one before. */
	after?: Array<string | [node: string, output: number]>;
}

export function fullTypeName(type: string) {
	if (type.includes('.')) return type;
	return `${type.startsWith('mailroom') ? PACKAGE_NAME : 'n8n-nodes-base'}.${type}`;
}

export function credentialsByType(credentials: Credential[] = []) {
	return Object.fromEntries(credentials.map(({ type, id, name }) => [type, { id, name }]));
}

export function isTrigger({ type }: { type: string }) {
	return /(trigger|webhook|emailReadImap)$/i.test(type);
}

/** Chains the nodes, behind a Manual Trigger named Start unless the first is a trigger. */
export function workflowJson(specs: NodeSpec[]) {
	const all = isTrigger(specs[0]) ? specs : [{ type: 'manualTrigger', name: 'Start' }, ...specs];
	const nodes: INode[] = [];
	const connections: IConnections = {};

	for (const { type, name = type, credentials, parameters, after, ...rest } of all) {
		for (const source of after ?? nodes.slice(-1).map((node) => node.name)) {
			const [from, output] = typeof source === 'string' ? [source, 0] : source;
			const { main } = (connections[from] ??= { main: [] });
			while (main.length <= output) main.push([]);
			main[output]!.push({ node: name, type: 'main', index: 0 });
		}
		nodes.push({
			id: randomUUID(),
			name,
			type: fullTypeName(type),
			typeVersion: 1,
			position: [nodes.length * 240, 0],
			parameters: { ...parameters },
			credentials: credentialsByType(credentials),
			...rest,
		});
	}
	return { nodes, connections };
}

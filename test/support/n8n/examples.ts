import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { IConnections, INode } from 'n8n-workflow';

import { projectFolder } from './installPackage';
import { type Credential, credentialsByType } from './workflowJson';

const FOLDER = join(projectFolder, 'examples');

export type Example = { name: string; nodes: INode[]; connections: IConnections };

export function exampleFile(fileName: string) {
	return join(FOLDER, fileName);
}

export function readExample(name: string, folder = FOLDER): Example {
	return JSON.parse(readFileSync(join(folder, `${name}.json`), 'utf8'));
}

/** Picks each node's credentials as a user would after the import: by name, else by type. */
export function withCredentials(example: Example, available: Credential[]): Example {
	const nodes = example.nodes.map((node) => {
		const picked = Object.entries(node.credentials ?? {}).map(([type, { name }]) => {
			const ofType = available.filter((credential) => credential.type === type);
			if (ofType.length === 0) throw new Error(`${node.name} needs a ${type} credential`);
			return ofType.find((credential) => credential.name === name) ?? ofType[0];
		});
		return { ...node, credentials: credentialsByType(picked) };
	});
	return { ...example, nodes };
}

/** A node's parameters, to change as a user would after the import. */
export function parametersOf({ nodes }: Pick<Example, 'nodes'>, nodeName: string): any {
	return nodes.find(({ name }) => name === nodeName)!.parameters;
}

/** Types values into the fields of an Edit Fields node. */
export function setFields(
	example: Pick<Example, 'nodes'>,
	nodeName: string,
	values: Record<string, string>,
) {
	for (const field of parametersOf(example, nodeName).assignments.assignments) {
		field.value = values[field.name] ?? field.value;
	}
}

import { NodeOperationError } from 'n8n-workflow';
import type { IExecuteFunctions, INode, INodeExecutionData, NodeExecutionHint } from 'n8n-workflow';

import { toMailError } from '../mail/errors';

/** The editor shows descriptions and hints as HTML, in which `<name@example.com>` would vanish. */
export function asHtml(text: string): string {
	return text
		.replace(/&(?=#?\w+;)/g, '&amp;')
		.replaceAll('<', '&lt;')
		.replaceAll('>', '&gt;')
		.replaceAll('`', '&#96;');
}

/** Shows plain text above the node's output. */
export function addHint(
	host: IExecuteFunctions,
	text: string,
	type: NodeExecutionHint['type'] = 'info',
): void {
	const message = asHtml(text).replace(/\r?\n/g, '<br>');
	host.addExecutionHints({ type, location: 'outputPane', message });
}

export function toNodeError(node: INode, error: unknown, itemIndex?: number): NodeOperationError {
	if (error instanceof NodeOperationError) return error;
	const { code, category, message, advice, response, details } = toMailError(error);
	const nodeError = new NodeOperationError(node, message, { itemIndex });
	// Set afterwards, as n8n swaps any message that mentions ECONNREFUSED and the like for its own.
	nodeError.message = message;
	nodeError.description = asHtml(`${advice} (${code})`);
	Object.assign(nodeError.context, { ...details, code, category, response });
	return nodeError;
}

/** n8n routes an item to the error output only if it has no keys but `error` and `details`. */
export function toErrorItem(error: unknown, itemIndex: number): INodeExecutionData {
	const { code, category, message, advice, response, details } = toMailError(error);
	return {
		json: { error: message, details: { code, category, advice, response, ...details } },
		pairedItem: { item: itemIndex },
	};
}

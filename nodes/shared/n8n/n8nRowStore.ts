import type * as N8nCore from 'n8n-core';
import type { FunctionsBase, ICheckProcessedContextData } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import type { RowStore } from '../../mail/store/rowStore';
import type { Store } from '../../mail/store/Store';
import { n8nStore } from './n8nStore';

function deduplicationService(): N8nCore.DataDeduplicationService {
	try {
		// Loaded late and from the host: a copy of our own would not be connected to n8n's database.
		// eslint-disable-next-line @typescript-eslint/no-require-imports
		return (require('n8n-core') as typeof N8nCore).DataDeduplicationService.getInstance();
	} catch {
		throw new MailError(
			'HOST_UNSUPPORTED',
			'This n8n does not offer the storage in which Mailroom remembers emails',
			{ advice: "Run a version of n8n that Mailroom's README lists." },
		);
	}
}

/** Rows that belong to this node, keep through a rename, and go when its workflow is deleted. */
export function n8nRowStore(
	host: Pick<FunctionsBase, 'getNode' | 'getWorkflow'>,
): RowStore & Store {
	const service = deduplicationService();
	const node = host.getNode();
	const workflow = host.getWorkflow();
	const mode = 'entries';
	// n8n keeps one row for each node ID, so each of our rows poses as a node.
	const context = (row: string): ICheckProcessedContextData => ({
		node: { ...node, id: `${node.id}/${row}` },
		workflow: { id: workflow.id as string, active: workflow.active },
	});
	return Object.assign<Store, RowStore>(n8nStore(host), {
		count: async (row) => await service.getProcessedDataCount('node', context(row), { mode }),
		async add(row, values, maxEntries) {
			const options = { mode, maxEntries } as const;
			const result = await service.checkProcessedAndRecord(values, 'node', context(row), options);
			return result.new as string[];
		},
		remove: async (row, values) =>
			await service.removeProcessed(values, 'node', context(row), { mode }),
		clear: async (row) => await service.clearAllProcessedItems('node', context(row), { mode }),
	});
}

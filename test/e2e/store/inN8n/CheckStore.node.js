const { randomUUID } = require('node:crypto');
const { createRequire } = require('node:module');
const { join } = require('node:path');

const contract = require('../../../mail/store/contract');

const installed = join(process.env.N8N_USER_FOLDER, '.n8n/nodes/node_modules/n8n-nodes-mailroom');
const requireAsInstalled = createRequire(join(installed, 'package.json'));

/** Runs the store's contract on n8n's database. Its input names a second workflow. */
exports.CheckStore = class {
	description = {
		displayName: 'Check Store',
		name: 'checkStore',
		description: 'Outputs the result of each case',
		group: ['transform'],
		version: 1,
		defaults: { name: 'Check Store' },
		inputs: ['main'],
		outputs: ['main'],
		properties: [],
	};

	async execute() {
		const database = requireAsInstalled('./dist/nodes/shared/n8n/n8nStore').n8nDatabase();
		const format1 = requireAsInstalled('n8n-core').DataDeduplicationService.getInstance();
		const workflow = this.getWorkflow();
		const results = {};
		for (const [name, check] of Object.entries(contract)) {
			const nodeId = randomUUID();
			const owners = [
				{ workflowId: workflow.id, nodeId },
				{ workflowId: workflow.id, nodeId: `b${nodeId}` },
				{ workflowId: this.getInputData()[0].json.otherWorkflow, nodeId },
			];
			const [store, sibling, stranger] = owners.map((owner) => database.storeOf(owner));
			const addFormat1 = (row, values) => {
				const context = { node: { id: `${nodeId}/${row}` }, workflow };
				return format1.checkProcessedAndRecord(values, 'node', context, { mode: 'entries' });
			};
			results[name] = await check({ database, owners, store, sibling, stranger, addFormat1 }).then(
				() => 'holds',
				(error) => error.stack,
			);
		}
		return [[{ json: results }]];
	}
};

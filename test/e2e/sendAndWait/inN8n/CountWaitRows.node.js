/** Counts the open waits in n8n's database, in any workflow. */
exports.CountWaitRows = class {
	description = {
		displayName: 'Count Wait Rows',
		name: 'countWaitRows',
		description: 'Outputs the number of rows',
		group: ['transform'],
		version: 1,
		defaults: { name: 'Count Wait Rows' },
		inputs: ['main'],
		outputs: ['main'],
		properties: [],
	};

	async execute() {
		const { Container } = require.main.require('@n8n/di');
		const all = await Container.get(require.main.require('@n8n/db').ProcessedDataRepository).find();
		return [
			[{ json: { rows: all.filter(({ context }) => context.includes('wait2/open/')).length } }],
		];
	}
};

const { readFileSync } = require('node:fs');

/** As large as any attachment of the mix. */
const FILLER_BYTES = 4 * 2 ** 20;
/** Held only while the trigger runs, so that they add nothing to other rows' memory. */
let items = [];
let filler;

/** Puts out items that were made beforehand: what n8n alone costs for storing them and their files. */
exports.ReadyTrigger = class {
	description = {
		displayName: 'Ready Trigger',
		name: 'readyTrigger',
		description: 'Starts executions with ready items',
		group: ['trigger'],
		version: 1,
		defaults: { name: 'Ready Trigger' },
		inputs: [],
		outputs: ['main'],
		properties: [
			{ displayName: 'Items File', name: 'itemsFile', type: 'string', default: '' },
			{ displayName: 'Batch Size', name: 'batchSize', type: 'number', default: 1 },
		],
	};

	async trigger() {
		items = JSON.parse(readFileSync(this.getNodeParameter('itemsFile'), 'utf8'));
		filler = Buffer.alloc(FILLER_BYTES, 'x');
		const batchSize = this.getNodeParameter('batchSize');
		setImmediate(async () => {
			for (let from = 0; from < items.length; from += batchSize) {
				const done = this.helpers.createDeferredPromise();
				this.emit([[{ json: { from, to: from + batchSize } }]], undefined, done);
				await done.promise;
			}
		});
		return { closeFunction: async () => void ([items, filler] = [[], undefined]) };
	}

	async execute() {
		const { from, to } = this.getInputData()[0].json;
		const withFiles = async ({ json, binary = {} }) => {
			const files = Object.entries(binary).map(async ([name, { bytes, fileName, mimeType }]) => [
				name,
				await this.helpers.prepareBinaryData(filler.subarray(0, bytes), fileName, mimeType),
			]);
			return { json, binary: Object.fromEntries(await Promise.all(files)) };
		};
		return [await Promise.all(items.slice(from, to).map(withFiles))];
	}
};

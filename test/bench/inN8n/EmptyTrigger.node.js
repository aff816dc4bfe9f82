/** Starts executions that hold nothing, one after another: what n8n alone costs for each. */
exports.EmptyTrigger = class {
	description = {
		displayName: 'Empty Trigger',
		name: 'emptyTrigger',
		description: 'Starts empty executions',
		group: ['trigger'],
		version: 1,
		defaults: { name: 'Empty Trigger' },
		inputs: [],
		outputs: ['main'],
		properties: [{ displayName: 'Count', name: 'count', type: 'number', default: 0 }],
	};

	async trigger() {
		let left = this.getNodeParameter('count');
		setImmediate(async () => {
			while (left-- > 0) {
				const done = this.helpers.createDeferredPromise();
				this.emit([[{ json: {} }]], undefined, done);
				await done.promise;
			}
		});
		return { closeFunction: async () => void (left = 0) };
	}
};

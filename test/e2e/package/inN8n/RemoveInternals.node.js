// Makes the running n8n one that has dropped a method.
exports.RemoveInternals = class {
	description = {
		displayName: 'Remove Internals',
		name: 'removeInternals',
		group: [],
		version: 1,
		description: '',
		defaults: {},
		inputs: ['main'],
		outputs: ['main'],
		properties: [],
	};

	async execute() {
		delete require.main.require('n8n/dist/wait-tracker').WaitTracker.prototype.startExecution;
		return [this.getInputData()];
	}
};

/** Gives an OAuth2 credential as a node gets it, so that a preset is checked without connecting. */
exports.ShowCredential = class {
	description = {
		displayName: 'Show Credential',
		name: 'showCredential',
		description: 'Outputs its credential',
		group: ['transform'],
		version: 1,
		defaults: { name: 'Show Credential' },
		inputs: ['main'],
		outputs: ['main'],
		credentials: [{ name: 'mailroomOAuth2Api', required: true }],
		properties: [],
	};

	async execute() {
		return [[{ json: await this.getCredentials('mailroomOAuth2Api') }]];
	}
};

module.exports = {
	...require('../jest-preset'),
	rootDir: '../..',
	testMatch: ['<rootDir>/test/e2e/**/*.test.ts'],
	globalSetup: '<rootDir>/test/support/n8n/prepareRun.ts',
	testTimeout: 600_000,
	// Each file starts an n8n of its own.
	maxWorkers: 1,
	// A test that fails half-way may leave a socket open. Servers end with this process.
	forceExit: true,
	verbose: true,
};

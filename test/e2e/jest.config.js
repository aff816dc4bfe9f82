module.exports = {
	...require('../jest-preset'),
	rootDir: '../..',
	testMatch: ['<rootDir>/test/e2e/**/*.test.ts'],
	globalSetup: '<rootDir>/test/e2e/globalSetup.ts',
	testTimeout: 600_000,
	maxWorkers: 3,
	// A test that fails half-way may leave a socket open. Servers end with this process.
	forceExit: true,
	verbose: true,
};

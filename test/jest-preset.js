const { readFileSync } = require('node:fs');
const { join } = require('node:path');

const { packages } = require('../package-lock.json');

// Jest cannot require an ES module as it comes, so it compiles those that the nodes depend on.
const esmPackages = Object.keys(packages)
	.filter(
		(path) => path.startsWith('node_modules/') && !packages[path].dev && !packages[path].optional,
	)
	.filter(
		(path) =>
			JSON.parse(readFileSync(join(__dirname, '..', path, 'package.json'))).type === 'module',
	)
	.map((path) => path.split('node_modules/').pop());

module.exports = {
	testMatch: ['<rootDir>/test/{mail,nodes}/**/*.test.ts'],
	transform: {
		'\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2023', parser: { syntax: 'typescript' } } }],
	},
	transformIgnorePatterns: [`/node_modules/(?!(${esmPackages.join('|')})/)`, '<rootDir>/dist/'],
	// Most tests wait on sockets, so even two cores keep three busy.
	maxWorkers: 3,
	testTimeout: 30_000,
};

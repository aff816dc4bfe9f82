const { readFileSync } = require('node:fs');
const { join } = require('node:path');

const { packages } = require('../package-lock.json');

function isEsmOnly(path) {
	const manifest = JSON.parse(readFileSync(join(__dirname, '..', path, 'package.json')));
	return (
		manifest.type === 'module' && !JSON.stringify(manifest.exports ?? '').includes('"require"')
	);
}

// Jest cannot require an ES module as it comes, so it compiles those that the nodes depend on.
const esmPackages = Object.entries(packages)
	.filter(([path, { dev, optional }]) => path.includes('node_modules/') && !dev && !optional)
	.filter(([path]) => isEsmOnly(path))
	.map(([path]) => path.split('node_modules/').pop());

module.exports = {
	testMatch: ['<rootDir>/test/{mail,nodes}/**/*.test.ts'],
	transform: {
		'\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2023', parser: { syntax: 'typescript' } } }],
	},
	transformIgnorePatterns: [`/node_modules/(?!(${esmPackages.join('|')})/)`, '<rootDir>/dist/'],
	// Most tests wait on sockets, so even two cores keep four busy.
	maxWorkers: 4,
	testTimeout: 30_000,
};

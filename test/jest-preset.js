module.exports = {
	testMatch: ['<rootDir>/test/{mail,nodes}/**/*.test.ts'],
	transform: {
		'\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2023', parser: { syntax: 'typescript' } } }],
	},
	// These packages are ESM only, which jest cannot require as they come.
	transformIgnorePatterns: ['/node_modules/(?!iconv-lite/dist/|p-map/)', '<rootDir>/dist/'],
	// Most tests wait on sockets, so even two cores keep three busy.
	maxWorkers: 3,
	testTimeout: 30_000,
};

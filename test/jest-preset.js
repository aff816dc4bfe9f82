module.exports = {
	testMatch: ['<rootDir>/test/{unit,nodes}/**/*.test.ts'],
	transform: {
		'\\.[jt]s$': [
			'ts-jest',
			{
				tsconfig: {
					allowJs: true,
					isolatedModules: true,
					module: 'commonjs',
					target: 'es2023',
					rootDir: '.',
				},
			},
		],
	},
	// iconv-lite is ESM only, which jest cannot require as it comes.
	transformIgnorePatterns: ['/node_modules/(?!iconv-lite/dist/)', '<rootDir>/dist/'],
	testTimeout: 30_000,
};

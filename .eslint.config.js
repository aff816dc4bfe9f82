const { n8nCommunityNodesPlugin } = require('@n8n/eslint-plugin-community-nodes');
const n8nNodesBase = require('eslint-plugin-n8n-nodes-base');
const typescript = require('typescript-eslint');

const noImportCycles = require('./test/lint/noImportCycles');

const community = n8nCommunityNodesPlugin.configs.recommendedWithoutN8nCloudSupport;

const NODE_FOLDERS = {
	regex: '/(Mailroom|MailroomTrigger|MailroomSend)/',
	message: 'Imports run one way: node -> nodes/shared -> nodes/mail.',
};
const N8N_SIDE = {
	regex: '^(n8n-|@n8n/)|/(shared|credentials)/',
	message: 'nodes/mail is plain TypeScript that knows nothing of n8n.',
};

function forbidImports(files, ...patterns) {
	return {
		files,
		rules: {
			'no-restricted-imports': [
				'error',
				{ patterns: patterns.map((pattern) => ({ ...pattern, caseSensitive: true })) },
			],
		},
	};
}

module.exports = typescript.config(
	{ ignores: ['dist', 'coverage'] },
	{
		files: ['**/*.ts'],
		extends: [typescript.configs.recommended],
		rules: {
			eqeqeq: 'error',
			'@typescript-eslint/consistent-type-imports': 'error',
			'@typescript-eslint/no-unused-vars': [
				'error',
				{ argsIgnorePattern: '^_', ignoreRestSiblings: true },
			],
		},
	},
	{
		files: ['{credentials,nodes}/**/*.ts'],
		languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: __dirname } },
		plugins: { mailroom: { rules: { 'no-import-cycles': noImportCycles } } },
		rules: {
			'mailroom/no-import-cycles': 'error',
			'no-console': 'error',
			'@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
			// A rejection that nobody handles ends the n8n process.
			'@typescript-eslint/no-floating-promises': 'error',
			'@typescript-eslint/no-misused-promises': 'error',
		},
	},
	forbidImports(['nodes/mail/**/*.ts'], NODE_FOLDERS, N8N_SIDE),
	forbidImports(['{credentials,nodes/shared,nodes/Mailroom*}/**/*.ts'], NODE_FOLDERS),
	{
		files: ['test/**/*.ts'],
		rules: { '@typescript-eslint/no-explicit-any': 'off' },
	},
	{
		files: ['**/*.node.ts', '**/*.credentials.ts', '**/*.node.json', 'package.json'],
		languageOptions: { parser: typescript.parser },
		plugins: community.plugins,
		rules: {
			...community.rules,
			// Mail needs libraries, and an install from git builds through `prepare`.
			'@n8n/community-nodes/no-runtime-dependencies': 'off',
			'@n8n/community-nodes/no-forbidden-lifecycle-scripts': 'off',
			// The package names no author and has no home page.
			'@n8n/community-nodes/valid-author': 'off',
			'@n8n/community-nodes/require-homepage': 'off',
		},
	},
	{
		// The editor lists a node under Human Review by the category HITL, which this rule lacks.
		files: ['nodes/MailroomSend/MailroomSend.node.json'],
		rules: { '@n8n/community-nodes/valid-node-categories': 'off' },
	},
	{
		files: ['nodes/{shared,Mailroom*}/**/*.ts'],
		plugins: { 'n8n-nodes-base': n8nNodesBase },
		rules: {
			...n8nNodesBase.configs.nodes.rules,
			// These two ask for the string 'main', which the community rules forbid.
			'n8n-nodes-base/node-class-description-inputs-wrong-regular-node': 'off',
			'n8n-nodes-base/node-class-description-outputs-wrong': 'off',
		},
	},
);

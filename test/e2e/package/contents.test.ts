import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join } from 'node:path';
import { preProcessFile } from 'typescript';

import { temporaryFolder } from '../../support/services/cleanUp';

const SUPPLIED_BY_N8N = ['n8n-core', 'n8n-workflow'];

let root: string;
let files: string[];
let manifest: any;

const read = (file: string) => readFileSync(join(root, file), 'utf8');
const scripts = () => files.filter((file) => /^dist\/.*\.js$/.test(file));

function importsOf(file: string) {
	return preProcessFile(read(file), true, true).importedFiles.map(({ fileName }) => fileName);
}

beforeAll(async () => {
	root = await temporaryFolder('contents');
	execFileSync('tar', ['-xzf', process.env.MAILROOM_TARBALL!, '-C', root, '--strip-components=1']);
	files = readdirSync(root, { recursive: true, encoding: 'utf8' }).filter((file) =>
		statSync(join(root, file)).isFile(),
	);
	manifest = JSON.parse(read('package.json'));
});

test('holds compiled code, icons and node metadata, and nothing else', () => {
	const expected = [
		/^(package\.json|index\.js|README\.md|LICENSE)$/,
		/^dist\/(nodes|credentials)\/.*(?<!\.test)\.js$/,
		/^dist\/nodes\/.*(\.node|__schema__\/.*)\.json$/,
		/^dist\/icons\/[^/]*\.svg$/,
	];
	expect(files.filter((file) => !expected.some((pattern) => pattern.test(file)))).toEqual([]);
});

test('lists each of its nodes and credentials for n8n, and each node has its metadata', () => {
	const { nodes, credentials } = manifest.n8n;
	const classes = files.filter((file) => /\.(node|credentials)\.js$/.test(file));
	expect([...nodes, ...credentials].sort()).toEqual(classes.sort());
	expect(files).toEqual(expect.arrayContaining(nodes.map((file: string) => `${file}on`)));
});

test('holds every file that its code loads', () => {
	const missing = scripts().flatMap((file) =>
		importsOf(file)
			.filter((name) => name.startsWith('.'))
			.map((name) => join(dirname(file), name))
			.filter((path) => !['', '.js', '/index.js'].some((end) => files.includes(path + end))),
	);
	expect(missing).toEqual([]);
});

// n8n's own copies of the mail libraries resolve from the package, so a run would not show this.
test('declares exactly the libraries that its code loads', () => {
	const loaded = scripts()
		.flatMap(importsOf)
		.filter((name) => !name.startsWith('.') && !isBuiltin(name))
		.map((name) => /^(@[^/]+\/)?[^/]+/.exec(name)![0])
		.filter((name) => !SUPPLIED_BY_N8N.includes(name));
	expect([...new Set(loaded)].sort()).toEqual(Object.keys(manifest.dependencies).sort());
});

test('pins each library, as n8n installs without a lock file', () => {
	for (const version of Object.values(manifest.dependencies)) {
		expect(version).toMatch(/^\d+\.\d+\.\d+$/);
	}
});

// Lets `npm test` and `npm run demo` work straight after a clone.
const { execFileSync } = require('node:child_process');
const { existsSync } = require('node:fs');
const { join } = require('node:path');

const { dependencies, devDependencies } = require('../package.json');

const root = join(__dirname, '..');
// npm writes its hidden lock file last, so an interrupted install lacks it.
const needed = ['.package-lock.json', ...Object.keys({ ...dependencies, ...devDependencies })];

if (!needed.every((name) => existsSync(join(root, 'node_modules', name)))) {
	console.log('Installing the dependencies ...');
	// None of them needs its install script, and some of those compile for a minute.
	execFileSync(
		'npm',
		['ci', '--ignore-scripts', '--include=dev', '--audit=false', '--fund=false'],
		{
			cwd: root,
			stdio: 'inherit',
		},
	);
}

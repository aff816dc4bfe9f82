import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

const PROGRESS_INTERVAL_MS = 15_000;

/** Runs npm quietly. A failure carries npm's output. */
export async function npm(cwd: string, args: string[], env: NodeJS.ProcessEnv = {}) {
	await promisify(execFile)('npm', [...args, '--audit=false', '--fund=false'], {
		cwd,
		env: { ...process.env, ...env },
		maxBuffer: Infinity,
	});
}

/** Says what a long step is doing, and that it is still at it. */
export async function withProgress<T>(step: string, work: () => Promise<T>) {
	const start = Date.now();
	const say = (text: string) => process.stderr.write(`${text}\n`);
	const seconds = () => Math.round((Date.now() - start) / 1000);
	say(`${step} ...`);
	const timer = setInterval(() => say(`  still at it (${seconds()} s)`), PROGRESS_INTERVAL_MS);
	try {
		return await work();
	} finally {
		clearInterval(timer);
	}
}

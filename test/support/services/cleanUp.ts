import { spawn } from 'node:child_process';
import { mkdtemp, realpath } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/**
 * Runs a shell script when this process ends, even by kill -9, or when the returned function is
 * called. A shell waits for its stdin to close, which it does either way.
 */
export function atExit(script: string, ...args: string[]) {
	const shell = spawn('sh', ['-c', `read _; ${script}`, 'sh', ...args], {
		detached: true,
		stdio: ['pipe', 'ignore', 'ignore'],
	});
	shell.unref();
	(shell.stdin as Socket).unref();
	return () => void shell.stdin.end();
}

/** Removed at the latest just after this process, and the servers that write there, have ended. */
export async function temporaryFolder(name: string, parent = tmpdir()) {
	const folder = await realpath(await mkdtemp(join(parent, `mailroom-${name}-`)));
	atExit('sleep 1; rm -rf "$1"', folder);
	return folder;
}

import { spawn } from 'node:child_process';
import type { ChildProcess, SpawnOptions } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { connect } from 'node:net';

import { waitFor } from '../waitFor';
import { atExit } from './cleanUp';

const START_TIMEOUT_MS = 300_000;

/** A server process that can be stopped and started again, and that never outlives this one. */
export class Service {
	/** All that it wrote to stdout and stderr, over all its starts. */
	log = '';

	/** Where to write the log too, for other processes to read. */
	logFile?: string;

	private child?: ChildProcess;
	private exited: Promise<unknown> = Promise.resolve();

	constructor(
		private readonly command: string,
		private readonly args: string[],
		readonly options: SpawnOptions,
		private readonly isReady: () => Promise<boolean>,
	) {}

	get running() {
		return this.child !== undefined;
	}

	get pid() {
		if (!this.child?.pid) throw new Error(`${this.command} is not running`);
		return this.child.pid;
	}

	async start() {
		if (this.running) return;
		const logStart = this.log.length;
		this.spawn();
		try {
			await waitFor(async () => !this.running || (await this.isReady()), {
				what: 'it to be ready',
				timeoutMs: START_TIMEOUT_MS,
				intervalMs: 100,
			});
			if (!this.running) throw new Error('It exited');
		} catch (error) {
			await this.kill();
			throw new Error(`${this.command} did not start. ${error}\n${this.log.slice(logStart)}`);
		}
	}

	/** A clean shutdown. */
	async stop(signal: NodeJS.Signals = 'SIGTERM') {
		this.child?.kill(signal);
		await this.exited;
	}

	/** kill -9. */
	kill() {
		return this.stop('SIGKILL');
	}

	private spawn() {
		const child = spawn(this.command, this.args, {
			...this.options,
			detached: true,
			stdio: ['ignore', 'pipe', 'pipe'],
		});
		this.child = child;
		for (const output of [child.stdout, child.stderr]) {
			output.setEncoding('utf8').on('data', (text) => {
				this.log += text;
				if (this.logFile) appendFileSync(this.logFile, text);
			});
		}
		child.on('error', (error) => (this.log += `${error.message}. Is it installed?\n`));
		// Its own children are in its process group, and go with it.
		if (child.pid) child.on('exit', atExit('kill -s KILL -- "-$1"', String(child.pid)));
		this.exited = new Promise((resolve) => child.on('close', resolve)).then(() => {
			this.child = undefined;
		});
	}
}

/** Whether the server on this port sends anything, once it has been sent `request`. */
export function answers(port: number, request = '') {
	return new Promise<boolean>((resolve) => {
		const socket = connect(port, '127.0.0.1', () => socket.write(request));
		socket.on('data', () => socket.destroy());
		socket.on('error', () => resolve(false));
		socket.on('close', () => resolve(socket.bytesRead > 0));
	});
}

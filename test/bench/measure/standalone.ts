import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';

import { createMaildir } from '../../support/dovecot/maildir';
import { installN8n } from '../../support/n8n/installN8n';
import { temporaryFolder } from '../../support/services/cleanUp';
import type { Lab, Protocol } from '../Lab';
import type { Contender, Measurement } from '../row';

type Measure = Contender['measure'];
type Account = Awaited<ReturnType<Lab['account']>>;
type Counted = Measurement & { count: number };

const TASKS = join(__dirname, '../standalone/tasks.js');
const run = promisify(execFile);
// In memory where that is possible, as mpop waits for the disk after each mail.
const SCRATCH = existsSync('/dev/shm') ? '/dev/shm' : undefined;

async function runTask(lab: Lab, name: string, input: object): Promise<Counted> {
	const { node, modules } = await installN8n();
	const json = JSON.stringify({ ...input, n8nModules: modules });
	const flags = lab.profileFolder ? ['--cpu-prof', `--cpu-prof-dir=${lab.profileFolder}`] : [];
	const { stdout } = await run(node, [...flags, TASKS, name, json]);
	return JSON.parse(stdout);
}

function checked({ count, ...measurement }: Counted, size: number) {
	if (count !== size) throw new Error(`${count} mails came, not ${size}`);
	return measurement;
}

/** Every downloader writes each mail of the mix to a file. */
function downloading(
	protocol: Protocol,
	roundTripMs: number,
	download: (account: Account, target: string, lab: Lab) => Promise<Counted>,
): Measure {
	return async (lab, size) => {
		const account = await lab.account(await lab.sharedMailbox('mix', size), protocol, roundTripMs);
		const target = await temporaryFolder('download', SCRATCH);
		try {
			return checked(await download(account, target, lab), size);
		} finally {
			await rm(target, { recursive: true });
		}
	};
}

/** Runs a program that takes a configuration file and fills the maildir `target`. */
async function runProgram(command: string[], lines: string[], account: Account, target: string) {
	createMaildir(target);
	await writeFile(join(target, 'ca.pem'), account.caCertificate);
	await writeFile(join(target, 'config'), `${lines.join('\n')}\n`, { mode: 0o600 });
	const start = performance.now();
	await run(command[0], command.slice(1), { cwd: target });
	const seconds = (performance.now() - start) / 1000;
	const files = [...(await readdir(join(target, 'new'))), ...(await readdir(join(target, 'cur')))];
	return { seconds, count: files.length };
}

export function ourDownload(protocol: Protocol, roundTripMs: number) {
	return downloading(protocol, roundTripMs, (account, target, lab) =>
		runTask(lab, 'download', { protocol, account, target }),
	);
}

/** node-pop3 hangs on Dovecot over TLS, so it and its rival go without. */
export function plainPop3(task: 'download' | 'nodePop3', roundTripMs: number) {
	return downloading('pop3', roundTripMs, async (account, target, lab) => {
		const port = await lab.via(lab.dovecot.ports.pop3, roundTripMs);
		return runTask(lab, task, {
			protocol: 'pop3',
			account: { ...account, port, security: 'none' },
			target,
		});
	});
}

export function mpop(roundTripMs: number) {
	return downloading('pop3', roundTripMs, (account, target) => {
		const lines = [
			'account default',
			`host ${account.host}`,
			`port ${account.port}`,
			'tls on',
			'tls_starttls off',
			'tls_trust_file ca.pem',
			'auth user',
			`user ${account.user}`,
			`password ${account.password}`,
			'keep on',
			`uidls_file ${target}/uidls`,
			`delivery maildir ${target}`,
		];
		return runProgram(['mpop', '--quiet', '--file=config'], lines, account, target);
	});
}

export function mbsync(roundTripMs: number) {
	return downloading('imap', roundTripMs, (account, target) => {
		const lines = [
			'FSync no\n',
			'IMAPStore server',
			'Host localhost',
			`Port ${account.port}`,
			`User ${account.user}`,
			`Pass ${account.password}`,
			'AuthMechs LOGIN',
			'SSLType IMAPS',
			`CertificateFile ${target}/ca.pem\n`,
			'MaildirStore disk',
			`Inbox ${target}\n`,
			'Channel inbox',
			'Far :server:',
			'Near :disk:',
			'Sync Pull',
			'SyncState *',
		];
		return runProgram(['mbsync', '--quiet', '--config', 'config', 'inbox'], lines, account, target);
	});
}

/** On one thread, with the mail already in memory. */
export function parsing(task: 'parse' | 'mailparser', input: object = {}): Measure {
	return async (lab, size) => {
		const maildir = (await lab.sharedMailbox('mix', size)).maildir();
		return checked(await runTask(lab, task, { maildir, ...input }), size);
	};
}

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { LOOPBACK_ONLY } from '../../support/n8n/environment';
import { projectFolder } from '../../support/n8n/installPackage';
import { sampleMail } from '../../support/sampleMail';
import { atExit, temporaryFolder } from '../../support/services/cleanUp';
import { waitFor } from '../../support/waitFor';

function processes() {
	const lines = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' });
	return lines
		.trim()
		.split('\n')
		.map((line) => line.trim().split(/\s+/))
		.filter(([, , state]) => !state.startsWith('Z'))
		.map(([pid, parent]) => ({ pid: Number(pid), parent: Number(parent) }));
}

function descendants(root: number, all = processes()): number[] {
	const children = all.filter(({ parent }) => parent === root);
	return children.flatMap(({ pid }) => [pid, ...descendants(pid, all)]);
}

test('the demo runs its examples, offers the editor, and leaves nothing after Ctrl-C', async () => {
	const TMPDIR = await temporaryFolder('demo');
	const demo = spawn('npm', ['run', 'demo'], {
		cwd: projectFolder,
		env: {
			...process.env,
			TMPDIR,
			NODE_OPTIONS: LOOPBACK_ONLY,
			npm_config_update_notifier: 'false',
		},
		detached: true,
	});
	atExit('kill -s KILL -- "-$1"', String(demo.pid));
	let output = '';
	demo.stdout.setEncoding('utf8').on('data', (text) => (output += text));
	demo.stderr.setEncoding('utf8').on('data', (text) => (output += text));
	await waitFor(() => output.includes('Ctrl-C') || demo.exitCode !== null, { timeoutMs: 500_000 });

	expect(output).toContain(
		'got "Fwd: Invoice 1042" for team@example.com [invoice-1042.pdf] [positions.csv]',
	);
	expect(output).toContain('got "Fwd: お見積もりの件"');
	expect(output.match(/got "Fwd: /g)).toHaveLength(3);
	expect(output).toMatch(/Saved .*invoices\/.*\/invoice-1042\.pdf/);
	expect(output).toContain('Processed holds 1, To check holds 1');
	expect(output.match(/got "Re: .*/g)).toEqual([
		'got "Re: Rückfrage zur Lieferung" for einkauf@customer.example',
	]);
	expect(output).toMatch(/'1003'.*'sent'.*550 No such user/);
	expect(output).toContain('got "Open invoices: 3" for north@example.com [report.xlsx]');

	const printed = (label: string) => new RegExp(`^${label}: +(\\S+)`, 'm').exec(output)![1];
	expect(output).toMatch(/Support mailbox .* \d+ .*'support@example.com' .*'imap-secret'/);
	expect(output).toMatch(/CA Certificate:\s+-----BEGIN CERTIFICATE-----/);
	const sentCount = readdirSync(printed('Sent')).length;
	writeFileSync(join(printed('Drop'), 'support@example.com/mine.eml'), sampleMail('Dropped'));
	await waitFor(() => output.includes('got "Re: Dropped"'), { timeoutMs: 120_000 });
	expect(readFileSync(join(printed('Sent'), `${sentCount + 1}.eml`), 'utf8')).toMatch(
		/ticket number is \d/,
	);

	const editor = await fetch(printed('Editor'), { headers: { accept: 'text/html' } });
	expect(await editor.text()).toContain('<title>n8n');
	const login = await fetch(new URL('/rest/login', printed('Editor')), {
		method: 'POST',
		headers: { 'content-type': 'application/json' },
		body: JSON.stringify({ emailOrLdapLoginId: printed('Email'), password: printed('Password') }),
	});
	expect(login.status).toBe(200);

	const started = descendants(demo.pid!);
	const data = () => readdirSync(TMPDIR).filter((name) => name.startsWith('mailroom-'));
	expect(data()).not.toEqual([]);
	// A terminal sends Ctrl-C to the whole foreground group.
	process.kill(-demo.pid!, 'SIGINT');
	await once(demo, 'exit');

	await waitFor(() => !processes().some(({ pid }) => started.includes(pid)));
	await expect(fetch(printed('Editor'))).rejects.toThrow();
	expect(data()).toEqual([]);
});

import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { simpleParser } from 'mailparser';

import { sampleMails } from '../../demo/sampleMails';
import { type Dovecot, startDovecot } from '../../support/dovecot';
import { type N8n, startN8n } from '../../support/n8n';
import { parametersOf, readExample, withCredentials } from '../../support/n8n/examples';
import { PACKAGE_NAME, projectFolder } from '../../support/n8n/installPackage';
import { npm } from '../../support/n8n/npm';
import { temporaryFolder } from '../../support/services/cleanUp';
import { type SmtpServer, startSmtpServer } from '../../support/smtpServer';

let dovecot: Dovecot;
let smtp: SmtpServer;
let n8n: N8n;

beforeEach(async () => {
	[dovecot, smtp] = await Promise.all([startDovecot(), startSmtpServer({ security: 'tls' })]);
});
afterEach(() => Promise.all([n8n?.close(), dovecot?.close(), smtp?.stop()]));

/** A repository of the working tree, so that what is not yet committed is tested too. */
async function gitUrl() {
	const copy = await temporaryFolder('git');
	const git = (cwd: string, ...args: string[]) =>
		execFileSync('git', args, { cwd, encoding: 'utf8' });
	const files = git(projectFolder, 'ls-files', '-z', '-co', '--exclude-standard').split('\0');
	for (const file of files.filter((file) => file && existsSync(join(projectFolder, file)))) {
		cpSync(join(projectFolder, file), join(copy, file));
	}
	git(copy, 'init', '-q');
	git(copy, 'add', '.');
	git(copy, '-c', 'user.name=test', '-c', 'user.email=test@example.test', 'commit', '-qm', 'Copy');
	return `git+${pathToFileURL(copy)}`;
}

async function runMainJob() {
	const user = dovecot.user();
	user.write(await sampleMails(user.address));
	const example = withCredentials(readExample('receive-and-send'), [
		await n8n.createCredential('mailroomPop3Api', user.credential('pop3')),
		await n8n.createCredential('mailroomSmtpApi', smtp.credential),
	]);
	parametersOf(example, 'New email').startFrom = 'beginning';
	const workflow = await n8n.importWorkflow(example);
	await workflow.publish();
	const executions = await workflow.waitForExecutions(3);

	expect(executions.flatMap((one) => one.json()).map(({ status }) => status)).toEqual([
		'sent',
		'sent',
		'sent',
	]);
	const sent = await Promise.all(smtp.mails.map(({ raw }) => simpleParser(raw)));
	const about = (subject: string) => sent.find((mail) => mail.subject === `Fwd: ${subject}`)!;
	expect(about('お見積もりの件').text).toContain('お見積もりをお願いします。');
	expect(about('Rückfrage zur Lieferung').text).toContain('wann kommt die Bestellung 77?');
	expect(about('Rückfrage zur Lieferung').html).toContain('<b>Bestellung 77</b>');
	expect(String(about('Invoice 1042').attachments[1].content)).toContain('Toner,89.00');
	expect(n8n.log).not.toContain('Kept on loopback');
}

test('installed as n8n does it, the main job runs and the editor has icons', async () => {
	n8n = await startN8n({ editor: true });
	await runMainJob();

	const types = (await (await n8n.rest.fetch('/types/nodes.json')).json()) as any[];
	for (const name of ['mailroom', 'mailroomTrigger', 'mailroomSend']) {
		const { iconUrl, codex } = types.find((type) => type.name === `${PACKAGE_NAME}.${name}`);
		expect(codex.categories).toContain('Communication');
		for (const url of [iconUrl.light, iconUrl.dark]) {
			expect(await (await n8n.rest.fetch(`/${url}`)).text()).toMatch(/^<svg/);
		}
	}
});

test.each([
	['a tarball', async () => process.env.MAILROOM_TARBALL!],
	['a git URL', gitUrl],
])('installed by npm from %s, the main job runs', async (_source, locate) => {
	n8n = await startN8n({
		async install(nodesFolder) {
			writeFileSync(join(nodesFolder, 'package.json'), '{ "private": true }');
			await npm(nodesFolder, ['install', '--prefer-offline', await locate()]);
		},
	});
	await runMainJob();
});

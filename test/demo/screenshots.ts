// Follows docs/getting-started.md in the real editor, and takes its pictures on the way.
import { join } from 'node:path';

import { launchChromium, signIn } from '../e2e/editor/browser';
import { Editor } from '../e2e/editor/Editor';
import { startImapServer } from '../support/imapServer';
import { startN8n } from '../support/n8n';
import { projectFolder } from '../support/n8n/installPackage';
import prepareRun from '../support/n8n/prepareRun';
import { startSmtpServer } from '../support/smtpServer';
import { waitFor } from '../support/waitFor';
import { sampleMails } from './sampleMails';

const ME = 'me@example.com';
const HIDE_POP_UPS = '.el-notification, .n8n-tooltip, [role=tooltip] { display: none !important }';
const ANIMATION_MS = 1500;

async function picture({ page }: Editor, name: string) {
	await page.mouse.move(0, 0);
	await page.waitForTimeout(ANIMATION_MS);
	await page.screenshot({
		style: HIDE_POP_UPS,
		path: join(projectFolder, 'docs/images', `${name}.png`),
	});
	console.log(`Took docs/images/${name}.png`);
}

async function fillCredential(editor: Editor, credential: Record<string, unknown>) {
	await editor.part('node-credentials-empty-state').getByRole('button').first().click();
	for (const name of ['host', 'port', 'user', 'password', 'caCertificate']) {
		await editor.fill(name, credential[name]);
	}
}

async function saveCredential(editor: Editor) {
	await editor.saveCredential();
	await editor.part('editCredential-modal').waitFor({ state: 'hidden' });
}

async function main() {
	await prepareRun();
	const imap = await startImapServer({ user: ME });
	const smtp = await startSmtpServer({ security: 'tls', user: ME });
	const [invoice, question] = await sampleMails(ME);
	imap.addMail(invoice);
	const n8n = await startN8n({ editor: true });
	const page = await (await signIn(await launchChromium(), n8n.url)).newPage();
	await page.setViewportSize({ width: 1280, height: 800 });
	const editor = new Editor(page);

	await page.goto('/workflow/new');
	await editor.part('canvas-plus-button').click();
	await (await editor.search('Mailroom', 'Mailroom')).click();
	await picture(editor, 'add-trigger');
	await editor.entry('On new email').click();
	await fillCredential(editor, imap.credential);
	await editor.part('parameter-input-provider').evaluate((field) => {
		field.scrollIntoView({ block: 'end' });
	});
	await picture(editor, 'credential');
	await saveCredential(editor);
	await editor.execute();
	await editor.waitForText('output-panel', 'invoice-1042.pdf');
	await editor.part('output-panel').getByText('Schema', { exact: true }).click();
	await picture(editor, 'editor');

	await editor.part('ndv-close-button').click();
	await editor.part('canvas-handle-plus').click();
	await (await editor.search('Mailroom Send', 'Mailroom Send')).click();
	await editor.entry('Reply to a received email').click();
	await fillCredential(editor, smtp.credential);
	await saveCredential(editor);
	await editor.fill('message', 'Thank you. We will answer within one working day.');
	await editor.execute();
	await editor.waitForText('output-panel', 'sent');
	await picture(editor, 'reply');

	await editor.part('ndv-close-button').click();
	await page.getByRole('button', { name: 'Publish', exact: true }).click();
	await page.getByRole('dialog').getByRole('button', { name: 'Publish' }).click();
	await waitFor(() => imap.commands.some((command) => command.startsWith('IDLE')));
	imap.addMail(question);
	await waitFor(() => smtp.recipients().includes('einkauf@customer.example'));
	console.log('The published workflow answered a new email');
}

// n8n, the browser and the servers go when this process does.
main().then(
	() => process.exit(0),
	(error) => {
		console.error(error);
		process.exit(1);
	},
);

import { readFile } from 'node:fs/promises';
import type { Browser, BrowserContext } from 'playwright-core';

import { type ImapServer, startImapServer } from '../../support/imapServer';
import { type NodeSpec, sharedN8n } from '../../support/n8n';
import { largeMail, sampleMail } from '../../support/sampleMail';
import { type SmtpServer, startSmtpServer } from '../../support/smtpServer';
import { waitFor } from '../../support/waitFor';
import { launchChromium, signIn } from './browser';
import { Editor } from './Editor';

let n8n: Awaited<ReturnType<typeof sharedN8n>>,
	imap: ImapServer,
	smtp: SmtpServer,
	browser: Browser;
let profile: BrowserContext, editor: Editor;

beforeAll(async () => {
	imap = await startImapServer({ folders: { Invoices: {}, Sent: {} } });
	smtp = await startSmtpServer({ security: 'tls' });
	const files = [{ name: 'positions.txt', content: 'Paper, 12.50', type: 'text/plain' }];
	imap.addMail(sampleMail('Invoice 1042', { files }), { folder: 'Invoices' });
	imap.addMail(sampleMail('Small'), { date: new Date('2026-03-01') });
	imap.addMail(largeMail('Large'));
	n8n = await sharedN8n();
	browser = await launchChromium();
	profile = await signIn(browser, n8n.url);
});

// A tab for each test, so that none inherits an open dialog or an unsaved workflow.
beforeEach(async () => void (editor = new Editor(await profile.newPage())));

afterEach(() => editor.page.close());

afterAll(() => Promise.all([browser?.close(), n8n?.close(), imap?.close(), smtp?.stop()]));

async function openLast(...nodes: NodeSpec[]) {
	await editor.openNode((await n8n.createWorkflow(nodes)).id, nodes.at(-1)!.type);
}

async function getMany(parameters = {}): Promise<NodeSpec> {
	const credential = await n8n.createCredential('mailroomImapApi', imap.credential);
	return { type: 'mailroom', credentials: [credential], parameters };
}

test('the nodes are found by the words that people search for', async () => {
	await editor.page.goto('/workflow/new');
	await editor.part('canvas-plus-button').click();
	for (const word of ['email', 'SMTP']) await editor.search(word, 'Mailroom Send');
	for (const word of ['email', 'POP3']) await editor.search(word, 'Mailroom');
	await (await editor.search('IMAP', 'Mailroom')).click();
	await editor.entry('On new email').click();
	await editor.part('parameter-input-startFrom').waitFor();
	expect(await editor.textOf('node-title-container')).toContain('Mailroom Trigger');
});

test('from a new credential to the attachment of a test event', async () => {
	const { page } = editor;
	// With one there already, the form is the same whichever test ran first.
	await openLast({ ...(await getMany()), type: 'mailroomTrigger' });
	await editor.part('node-credentials-select').click();
	await editor.part('node-credentials-select-item-new').click();
	const { host, port, user, password, caCertificate } = imap.credential;
	const fields = { host, port, user, password: 'mistyped', caCertificate };
	for (const [name, value] of Object.entries(fields)) await editor.fill(name, value);
	await editor.saveCredential();
	await editor.waitForText('editCredential-modal', 'connect with these settings');
	await editor.fill('password', password);
	const tested = page.waitForResponse('**/rest/credentials/test');
	await editor.saveCredential();
	expect((await (await tested).json()).data.status).toBe('OK');
	await editor.part('editCredential-modal').waitFor({ state: 'hidden' });

	await editor.part('rlc-input').click();
	await editor.part('rlc-item').getByText('Invoices').click();
	await editor.execute();
	await editor.waitForText('output-panel', 'positions.txt');
	const download = page.waitForEvent('download');
	await editor.part('ndv-download-binary-data').click();
	expect(await readFile(await (await download).path(), 'utf8')).toBe('Paper, 12.50');
	await editor.part('ndv-view-binary-data').click();
	const viewed = page.frameLocator('iframe.binary-data').locator('pre');
	expect(await viewed.innerText()).toBe('Paper, 12.50');
});

test("the OAuth2 form begins with Provider, and keeps a provider's URLs out of sight", async () => {
	const { page } = editor;
	await editor.newCredential('Mailroom OAuth2 API');
	expect(await editor.textOf('credential-connection-parameter')).toMatch(/^Provider/);

	const provider = editor.part('parameter-input-provider');
	await editor.choose(provider, 'Custom');
	expect(await editor.part('parameter-input-authUrl').locator('input').inputValue()).toBe('');
	await editor.fill('authUrl', `${n8n.url}/left-over`);
	await editor.choose(provider, 'Google');
	await editor.part('parameter-input-authUrl').waitFor({ state: 'detached' });
	const fields = { user: 'name@example.com', clientId: 'id', clientSecret: 'secret' };
	for (const [name, value] of Object.entries(fields)) await editor.fill(name, value);
	const saved = page.waitForResponse(
		(reply) => reply.url().endsWith('/rest/credentials') && reply.request().method() === 'POST',
	);
	await editor.saveCredential();
	const { id } = (await (await saved).json()).data;

	// The sign-in address is read, and never opened.
	const address = new URL(await n8n.rest.get(`oauth2-credential/auth?id=${id}`));
	expect(address.host).toBe('accounts.google.com');
	expect(address.searchParams.get('scope')).toBe('https://mail.google.com/');
});

test('an email written in the form is sent, and saved with the credential that is picked', async () => {
	const forSaving = await n8n.createCredential('mailroomImapApi', imap.credential);
	const credentials = [await n8n.createCredential('mailroomSmtpApi', smtp.credential)];
	await openLast({ type: 'mailroomSend', credentials });
	const mail = { from: 'shop@example.com', to: 'team@example.com', subject: 'Hi', message: 'Text' };
	for (const [name, value] of Object.entries(mail)) await editor.fill(name, value);
	await editor.choose(editor.part('parameter-input-saveTo'), 'Sent Folder');
	await editor.choose(editor.part('node-credentials-select').nth(1), forSaving.name);
	await editor.execute();
	await editor.waitForText('output-panel', 'team@example.com');
	expect(smtp.recipients()).toEqual(['team@example.com']);
	expect(smtp.mails[0].raw.toString()).toContain('Subject: Hi');
	expect(imap.folder('Sent').mails).toHaveLength(1);
	const operations = await editor.choices('operation');
	expect(operations).toEqual(
		expect.arrayContaining(['Send Many', 'Reply', 'Forward', 'Test Connection']),
	);
	expect(operations).not.toContain('Custom API Call');
});

test.each([
	['flag', 'output all the same'],
	['skip', 'skipped'],
])('unreadable email shows as a hint (%s)', async (onUnreadable, fate) => {
	await openLast(await getMany({ options: { maxMessageKb: 1, onUnreadable } }));
	await editor.execute();
	expect(await editor.textOf('node-hint')).toContain(`1 email could not be read and was ${fate}`);
});

test('a filter that is added must be filled, and takes a typed date', async () => {
	const { id } = await n8n.createWorkflow([await getMany()]);
	// The editor takes a change in after a delay, so a run at once could still have the old value.
	const saved = (value: string) =>
		waitFor(
			async () =>
				(await n8n.rest.get(`workflows/${id}`)).nodes[1].parameters.filters?.before === value,
		);
	await editor.openNode(id, 'mailroom');
	await editor.addOption('Add filter', 'Received Before');
	await saved('');
	await editor.execute();
	await editor.waitForText('output-panel', "The filter 'Received Before' is empty");

	await editor.type('before', '2026-03-04');
	await saved('2026-03-04');
	await editor.execute();
	await editor.waitForText('output-panel', 'Small');
	expect(await editor.textOf('output-panel')).not.toContain('Large');
	expect(await editor.part('parameter-input-before').locator('input').inputValue()).toBe(
		'2026-03-04',
	);
});

test('as a tool, Get Many starts with the newest, and keeps a change to the oldest', async () => {
	const tool = { ...(await getMany()), type: 'mailroomTool', after: [] };
	const workflow = await n8n.createWorkflow([tool]);
	await editor.openNode(workflow.id, 'mailroomTool');
	const order = editor.part('parameter-input-order');
	expect(await order.locator('input').inputValue()).toBe('Newest First');
	await editor.waitForText('node-parameters', 'Set Output to Compact');
	await editor.choose(order, 'Oldest First');
	await editor.page.keyboard.press('Escape');
	await waitFor(async () => {
		const { nodes } = await n8n.rest.get(`workflows/${workflow.id}`);
		return nodes.at(-1).parameters.order === 'oldest';
	});
});

test('a field can be mapped before the first run', async () => {
	await openLast(await getMany(), { type: 'mailroomSend' });
	await editor.map('subject', 'to');
	await editor.waitForText('parameter-input-to', '$json.subject');
	expect(await editor.textOf('ndv-input-panel')).toContain('Preview');
});

test("the trigger's fields can be mapped after one click, without publishing", async () => {
	const trigger = { ...(await getMany()), type: 'mailroomTrigger' };
	await openLast(trigger, { type: 'mailroomSend' });
	await editor.part('ndv-input-panel').getByRole('button', { name: 'Execute previous' }).click();
	await editor.part('ndv-input-panel').locator('[data-test-id="radio-button-schema"]').click();
	await editor.map('from', 'to');
	await editor.waitForText('parameter-input-to', '$json.from');
});

test('POP3 is offered only what it can do', async () => {
	const credentials = [await n8n.createCredential('mailroomPop3Api', {})];
	await openLast({ type: 'mailroom', credentials, parameters: { authentication: 'pop3' } });
	expect(await editor.choices('operation')).toEqual([
		'Delete',
		'Get',
		'Get Many',
		'Parse',
		'Test Connection',
		'Wait',
	]);
	expect(await editor.part('parameter-input-folder').count()).toBe(0);
});

test('a switch to POP3 keeps the folder in sight until it is INBOX', async () => {
	await n8n.createCredential('mailroomPop3Api', {});
	await openLast(await getMany({ folder: { __rl: true, mode: 'path', value: 'Invoices' } }));
	await editor.part('node-credentials-select').first().click();
	await editor.page.getByRole('option').filter({ hasText: 'POP3' }).first().click();
	await editor.waitForText('node-parameters', 'POP3 has only INBOX');

	const folder = editor.part('resource-locator-folder').locator('input').last();
	expect(await folder.inputValue()).toBe('Invoices');
	await folder.fill('INBOX');
	await editor.part('resource-locator-folder').waitFor({ state: 'detached' });
});

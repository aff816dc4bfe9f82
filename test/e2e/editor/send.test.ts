import type { Browser, BrowserContext } from 'playwright-core';

import { startImapServer } from '../../support/imapServer';
import { waitFor } from '../../support/waitFor';
import { FROM, rows, useN8n } from '../send/setup';
import { launchChromium, signIn } from './browser';
import { Editor } from './Editor';

const lab = useN8n();
let browser: Browser, profile: BrowserContext, editor: Editor;

beforeAll(async () => {
	browser = await launchChromium();
	profile = await signIn(browser, lab.n8n.url);
});
beforeEach(async () => void (editor = new Editor(await profile.newPage())));
afterEach(() => editor.page.close());
afterAll(() => browser?.close());

const field = (name: string) => editor.part(`parameter-input-${name}`);

test('"send email" finds the node, and it opens with To Email, Subject and Message in sight', async () => {
	await lab.smtp();
	await editor.page.goto('/workflow/new');
	await editor.part('canvas-plus-button').click();
	await (await editor.search('send email', 'Mailroom Send')).click();
	await editor.entry('Send an email').click();

	for (const name of ['to', 'subject', 'message']) {
		const { y, height } = (await field(name).boundingBox())!;
		expect(y + height).toBeLessThan(editor.page.viewportSize()!.height);
	}
	expect(await field('source').count()).toBe(0);
	expect(await editor.textOf('node-parameters')).not.toContain('IMAP Credential');
});

test('Dry Run survives a change of operation, and says that nothing went', async () => {
	const { server, send } = await lab.smtp();
	const workflow = await lab.n8n.createWorkflow([send({ options: { dryRun: true } })]);
	await editor.openNode(workflow.id, 'mailroomSend');

	for (const name of ['Reply', 'Test Connection', 'Send Many']) {
		await editor.choose(field('operation'), name);
		if (name === 'Reply') await editor.waitForText('node-parameters', 'IMAP Credential');
	}
	await editor.fill('from', FROM);
	await editor.fill('to', 'ann@example.test');
	await editor.fill('message', '<p>Hello</p>');
	await editor.execute();

	await editor.waitForText('output-panel', 'Nothing was sent');
	await editor.waitForText('output-panel', 'looks like HTML');
	await editor.waitForText('output-panel', 'preview');
	expect(server.mails).toEqual([]);
});

test('Dry Run starts on when it is added, and shows the email above its file', async () => {
	const { server, send } = await lab.smtp();
	const node = send({ to: 'ann@example.test', subject: 'Offer', message: 'Dear Ann' });
	await editor.openNode((await lab.n8n.createWorkflow([node])).id, 'mailroomSend');

	await editor.addOption('Add option', 'Dry Run');
	await editor.execute();

	await editor.waitForText('output-panel', 'Subject: Offer');
	expect(server.mails).toEqual([]);
});

test.each([true, false])(
	'a Dry Run that was stored as %s stays so when the editor saves',
	async (dryRun) => {
		const { server, send } = await lab.smtp();
		const workflow = await lab.n8n.createWorkflow([send({ options: { dryRun } })]);
		await editor.openNode(workflow.id, 'mailroomSend');

		await editor.fill('to', 'ann@example.test');
		await editor.execute();

		await editor.waitForText('output-panel', 'ann@example.test');
		const { parameters } = await waitFor(async () => {
			const { nodes } = await lab.n8n.rest.call('GET', `workflows/${workflow.id}`);
			return nodes.find((node: any) => node.parameters.to);
		});
		expect([parameters.options, server.mails.length]).toEqual([{ dryRun }, Number(!dryRun)]);
	},
);

test('a Forward that is added after its email was received says which node to run again', async () => {
	const { server, send } = await lab.smtp();
	const imap = await startImapServer();
	try {
		imap.addMail(
			Buffer.from('From: ann@example.test\r\nContent-Type: text/html\r\n\r\n<b>Look</b>'),
		);
		const credentials = [await lab.n8n.createCredential('mailroomImapApi', imap.credential)];
		const workflow = await lab.n8n.createWorkflow([
			{ type: 'mailroom', name: 'Inbox', credentials },
			send({ operation: 'reply', message: 'Thanks' }),
		]);
		await editor.openNode(workflow.id, 'mailroomSend');
		await editor.execute();
		await editor.waitForText('output-panel', 'ann@example.test');

		await editor.choose(field('operation'), 'Forward');
		await editor.fill('to', 'boss@example.test');
		await editor.execute();
		await editor.waitForText('output-panel', "Execute 'Inbox' again");
		expect(server.mails).toHaveLength(1);

		await editor.page.keyboard.press('Escape');
		await editor.part('execute-workflow-button').click();
		await waitFor(() => server.mails.length === 2);
		expect(String(server.mails[1].raw)).toContain('<b>Look</b>');
	} finally {
		await imap.close();
	}
});

test('after a refusal, Execute sends only the rest, and says how to send all', async () => {
	const { server, send } = await lab.smtp({
		onRecipient: (to) => (to.startsWith('c') ? '550 5.1.1 No such user' : ''),
	});
	const items = rows('a', 'b', 'c', 'd', 'e');
	const workflow = await lab.n8n.createWorkflow([send({ options: { connections: 1 } })]);
	await lab.n8n.rest.call('PATCH', `workflows/${workflow.id}`, { pinData: { Start: items } });
	await editor.openNode(workflow.id, 'mailroomSend');

	await editor.execute();
	await editor.waitForText('output-panel', 'are not repeated');
	server.script.onRecipient = undefined;
	await editor.execute();

	await editor.waitForText('output-panel', "turn on the option 'Send Again'");
	expect(server.recipients()).toEqual(items.map(({ json }) => json.to));
});

test('a workflow that was stored with Parameters Below opens with its email, and sends it', async () => {
	const { server, send } = await lab.smtp();
	const stored = { source: 'parameters', to: 'ann@example.test', subject: 'Stored' };
	await editor.openNode((await lab.n8n.createWorkflow([send(stored)])).id, 'mailroomSend');

	await editor.fill('message', 'Hello');
	await editor.execute();

	await editor.waitForText('output-panel', 'ann@example.test');
	expect(String(server.mails[0].raw)).toMatch(/Subject: Stored[^]*Hello/);
});

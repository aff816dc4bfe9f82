import type { Browser, BrowserContext } from 'playwright-core';

import { type ImapServer, startImapServer } from '../../support/imapServer';
import { type N8n, type NodeSpec, sharedN8n } from '../../support/n8n';
import { type Pop3Server, startPop3Server } from '../../support/pop3Server';
import { sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { launchChromium, signIn } from './browser';
import { Editor } from './Editor';

let n8n: N8n, imap: ImapServer, bareImap: ImapServer, pop3: Pop3Server, browser: Browser;
let profile: BrowserContext, editor: Editor;

beforeAll(async () => {
	[n8n, imap, bareImap, pop3, browser] = await Promise.all([
		sharedN8n(),
		startImapServer({ folders: { Invoices: {}, Done: {} } }),
		startImapServer(),
		startPop3Server(),
		launchChromium(),
	]);
	imap.addMail(sampleMail('Invoice'));
	pop3.add(sampleMail('Order'));
	profile = await signIn(browser, n8n.url);
});
beforeEach(async () => void (editor = new Editor(await profile.newPage())));
afterEach(() => editor.page.close());
afterAll(() =>
	Promise.all([browser?.close(), n8n?.close(), imap?.close(), bareImap?.close(), pop3?.stop()]),
);

const picked = (value: string) => ({ __rl: true, mode: 'list', value, cachedResultName: value });
const imapCredential = () => n8n.createCredential('mailroomImapApi', imap.credential);

async function open(node: NodeSpec) {
	const workflow = await n8n.createWorkflow([{ ...node, credentials: [await imapCredential()] }]);
	await editor.openNode(workflow.id, node.type);
	return workflow;
}

const pickCredential = ({ name }: { name: string }) =>
	editor.choose(editor.part('node-credentials-select').first(), name);

const stored = async (id: string) => (await n8n.rest.get(`workflows/${id}`)).nodes.at(-1);
const folderInput = () => editor.part('resource-locator-folder').locator('input').last();
const folderShows = (text: string) =>
	waitFor(async () => (await folderInput().inputValue()) === text);

describe.each([
	['mailroomTrigger', 'afterSuccess'],
	['mailroom', 'afterReceive'],
])('in %s, a picked Folder does not become the inbox', (type, action) => {
	const parameters = { folder: picked('Invoices'), [action]: 'delete' };

	test('with a POP3 credential, until a person picks INBOX', async () => {
		const server = await startPop3Server();
		server.add(sampleMail('Order'));
		const forPop3 = await n8n.createCredential('mailroomPop3Api', server.credential());
		const workflow = await open({ type, parameters });
		await folderInput().waitFor();
		await pickCredential(forPop3);
		await waitFor(async () => (await stored(workflow.id)).parameters.authentication === 'pop3');
		await editor.execute();
		await editor.page.getByText('cannot open the folder "Invoices"').first().waitFor();
		expect((await stored(workflow.id)).parameters.folder.value).toBe('Invoices');

		await folderInput().click();
		await editor.part('rlc-item').getByText('INBOX').click();
		await editor.part('resource-locator-folder').waitFor({ state: 'detached' });
		await editor.execute();
		await editor.waitForText('output-panel', 'Order');
		await server.stop();
	});

	test('with another IMAP account, and is whole again with the first', async () => {
		const first = await imapCredential();
		const other = await n8n.createCredential('mailroomImapApi', bareImap.credential);
		await open({ type, parameters });
		await folderInput().waitFor();
		await pickCredential(other);
		await folderShows('Invoices (not in this account)');
		await editor.execute();
		await editor.page.getByText('no folder named "Invoices"').first().waitFor();
		await pickCredential(first);
		await folderShows('Invoices');
	});
});

test('a POP3 node that 0.3.0 stored with an empty Folder reads the inbox', async () => {
	const credentials = [await n8n.createCredential('mailroomPop3Api', pop3.credential())];
	const parameters = { authentication: 'pop3', folder: picked('') };
	const workflow = await n8n.createWorkflow([{ type: 'mailroom', credentials, parameters }]);
	await editor.openNode(workflow.id, 'mailroom');
	await editor.execute();
	await editor.waitForText('output-panel', 'Order');
});

test('POP3 asks for no folder', async () => {
	const forPop3 = await n8n.createCredential('mailroomPop3Api', pop3.credential());
	const parameters = { afterSuccess: 'move', moveTo: picked('Done') };
	const workflow = await open({ type: 'mailroomTrigger', parameters });
	const folder = editor.part('resource-locator-folder');

	await folder.waitFor();
	await pickCredential(forPop3);
	await folder.waitFor({ state: 'detached' });
	await editor.part('resource-locator-moveTo').waitFor({ state: 'detached' });
	expect(await editor.choices('afterSuccess')).toEqual(['Leave on Server', 'Delete']);
	await editor.page.getByRole('option').getByText('Leave on Server').click();
	await editor.execute();
	await editor.waitForText('output-panel', 'Order');
	await waitFor(async () => {
		const [{ parameters }] = (await n8n.rest.get(`workflows/${workflow.id}`)).nodes;
		return parameters.authentication === 'pop3' && !parameters.afterSuccess;
	});
	await workflow.publish();
	await workflow.unpublish();
});

test('an error keeps what stands in angle brackets', async () => {
	await open({
		type: 'mailroom',
		parameters: { operation: 'get', findBy: 'messageId', messageId: '<a@x> <b@x>' },
	});
	await editor.execute();
	expect(await editor.textOf('node-error-message')).toContain('"<a@x> <b@x>"');
	expect(await editor.textOf('node-error-description')).toContain('such as <1042@example.com>.');
});

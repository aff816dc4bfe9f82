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

test('a Folder that n8n clears shows as missing, and POP3 asks for no folder', async () => {
	const otherImap = await n8n.createCredential('mailroomImapApi', bareImap.credential);
	const forPop3 = await n8n.createCredential('mailroomPop3Api', pop3.credential());
	const parameters = { folder: picked('Invoices'), afterSuccess: 'move', moveTo: picked('Done') };
	const workflow = await open({ type: 'mailroomTrigger', parameters });
	const folder = editor.part('resource-locator-folder');

	await folder.waitFor();
	// n8n clears a folder that the other account does not have.
	await pickCredential(otherImap);
	await folder.locator('[data-test-id="parameter-issues"]').waitFor();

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

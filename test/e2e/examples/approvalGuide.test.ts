import { parsed, pressButton } from '../../support/replyTo';
import { waitFor } from '../../support/waitFor';
import { launchChromium, signIn } from '../editor/browser';
import { Editor } from '../editor/Editor';
import { PATIENT, useLab } from './setup';

const lab = useLab();

test('the approval guide runs as written in the editor', async () => {
	const { user, credential } = await lab.mailbox('imap', 'Purchasing mailbox');
	const { server, smtp } = await lab.smtpAccount();
	const workflow = await lab.load('approval', [credential, smtp]);
	const browser = await launchChromium();
	try {
		const editor = new Editor(await (await signIn(browser, lab.n8n.url)).newPage());
		const open = (name: string) =>
			editor.page.locator(`[data-test-id="canvas-node"][data-node-name="${name}"]`).dblclick();
		const close = () => editor.part('ndv-close-button').click();
		await editor.openNode(workflow.id, 'Tell the requester');
		await editor.fill('from', user.address);
		await close();
		await open('Ask');
		await editor.fill('from', user.address);
		await editor.waitForText('node-parameters', 'Approvers');
		await editor.addOption('Add option', 'On Other Reply');
		await editor.addOption('Add option', 'Later Reminders');
		await close();
		await editor.part('execute-workflow-button').first().click();

		const { raw } = await waitFor(() => server.mails[0], PATIENT);
		await user.deliver(pressButton(raw, 'Approve'));

		expect(parsed((await waitFor(() => server.mails[1], PATIENT)).raw)).toMatchObject({
			subject: 'Approved: A new printer, 480 EUR',
			addresses: { from: [{ address: user.address }], to: [{ address: 'office@example.com' }] },
		});
	} finally {
		await browser.close();
	}
});

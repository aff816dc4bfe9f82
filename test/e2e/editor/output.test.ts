import { startImapServer } from '../../support/imapServer';
import { sharedN8n } from '../../support/n8n';
import { waitFor } from '../../support/waitFor';
import { launchChromium, signIn } from './browser';
import { Editor } from './Editor';

test('switching Output keeps Body Type', async () => {
	const [n8n, imap, browser] = await Promise.all([
		sharedN8n(),
		startImapServer(),
		launchChromium(),
	]);
	try {
		const credentials = [await n8n.createCredential('mailroomImapApi', imap.credential)];
		const parameters = { options: { bodyType: 'markdown' } };
		const { id } = await n8n.createWorkflow([{ type: 'mailroom', credentials, parameters }]);
		const stored = async () => (await n8n.rest.get(`workflows/${id}`)).nodes.at(-1).parameters;
		const editor = new Editor(await (await signIn(browser, n8n.url)).newPage());
		await editor.openNode(id, 'mailroom');

		// n8n stores no value for the default, Simple.
		for (const [name, value] of [['Full', 'full'], ['Compact', 'compact'], ['Simple']]) {
			await editor.choose(editor.part('parameter-input-output'), name);
			await waitFor(async () => (await stored()).output === value);
			expect((await stored()).options).toEqual({ bodyType: 'markdown' });
		}
		const shown = editor.part('parameter-input-bodyType').locator('input').first();
		expect(await shown.inputValue()).toBe('Markdown');
	} finally {
		await Promise.all([browser.close(), imap.close()]);
	}
});

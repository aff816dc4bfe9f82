import { FROM, useN8n } from '../send/setup';
import { launchChromium, signIn } from './browser';
import { Editor } from './Editor';

const lab = useN8n();

test('"digest", "summary" and "table" find the node, and Send Report opens with its fields', async () => {
	await lab.smtp();
	const browser = await launchChromium();
	try {
		const editor = new Editor(await (await signIn(browser, lab.n8n.url)).newPage());
		await editor.page.goto('/workflow/new');
		await editor.part('canvas-plus-button').click();
		for (const word of ['summary', 'table']) await editor.search(word, 'Mailroom Send');
		await (await editor.search('digest', 'Mailroom Send')).click();
		await editor.entry('Send a report or digest with a table of items').click();

		await editor.fill('from', FROM);
		await editor.fill('columns', 'amount');
		await editor.addOption('Add option', 'Totals');
		expect(await editor.textOf('node-parameters')).not.toContain('IMAP Credential');
	} finally {
		await browser.close();
	}
});

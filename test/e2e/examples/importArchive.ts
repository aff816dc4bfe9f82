import type { N8n } from '../../support/n8n';
import { exampleFile, parametersOf } from '../../support/n8n/examples';
import { Workflow } from '../../support/n8n/Workflow';
import { waitFor } from '../../support/waitFor';
import { launchChromium, signIn } from '../editor/browser';
import { Editor } from '../editor/Editor';
import { PATIENT } from './setup';

/** Gives the new workflow's ID, once the editor has saved it. */
async function importFromFile(n8n: N8n, editor: Editor, fileName: string) {
	const { page } = editor;
	await page.goto('/workflow/new');
	await editor.part('canvas-plus-button').waitFor();
	await editor.part('workflow-menu').click();
	await page.getByText('Import', { exact: true }).click();
	const [chooser] = await Promise.all([
		page.waitForEvent('filechooser'),
		page.getByText(/from file/i).click(),
	]);
	await chooser.setFiles(exampleFile(fileName));
	return waitFor(async () => {
		const id = new URL(page.url()).pathname.split('/').at(-1)!;
		return (await n8n.rest.get(`workflows/${id}`)).nodes.length > 0 && id;
	}, PATIENT);
}

/**
 * Imports the handler and the archive in the editor, and links them as the examples' page says.
 * Unlike the API, the editor gives the handler a new ID, and clears inputs mapped to the old one.
 */
export async function importArchive(n8n: N8n) {
	const browser = await launchChromium();
	try {
		const editor = new Editor(await (await signIn(browser, n8n.url)).newPage());
		const handler = await importFromFile(n8n, editor, 'postgres-archive-handler.json');
		const archive = await importFromFile(n8n, editor, 'postgres-archive.json');
		await editor
			.part('canvas-node')
			.and(editor.page.locator('[data-node-name="Call the handler"]'))
			.dblclick();
		await editor.part('rlc-input').click();
		await editor.part('rlc-item').filter({ hasText: 'Archive handler' }).click();
		await editor.page.keyboard.press('Escape');
		await waitFor(async () => {
			const saved = await n8n.rest.get(`workflows/${archive}`);
			return parametersOf(saved, 'Call the handler').workflowId.value === handler;
		}, PATIENT);
		return [handler, archive].map((id) => new Workflow(n8n.rest, id));
	} finally {
		await browser.close();
	}
}

import type { Locator, Page } from 'playwright-core';

/** What a person does in n8n's editor. Each step waits for what it needs. */
export class Editor {
	constructor(readonly page: Page) {}

	part(testId: string) {
		return this.page.locator(`[data-test-id="${testId}"]`);
	}

	/** Types into the open node list, and gives the entry of that name. */
	async search(word: string, name: string) {
		await this.part('node-creator-search-bar').fill('');
		await this.entry(name).waitFor({ state: 'detached' });
		await this.part('node-creator-search-bar').fill(word);
		await this.entry(name).waitFor();
		return this.entry(name);
	}

	entry(name: string) {
		return this.part('node-creator-item-name').filter({ hasText: new RegExp(`^${name}$`) });
	}

	async openNode(workflowId: string, name: string) {
		await this.page.goto(`/workflow/${workflowId}`);
		await this.page.locator(`[data-test-id="canvas-node"][data-node-name="${name}"]`).dblclick();
		await this.part('node-parameters').waitFor();
	}

	async fill(parameter: string, value: unknown) {
		const field = this.part(`parameter-input-${parameter}`).locator('input, textarea').first();
		await field.fill(String(value));
		await field.blur();
	}

	/** Key by key, as a picker treats typing otherwise than pasting. */
	async type(parameter: string, text: string) {
		const field = this.part(`parameter-input-${parameter}`).locator('input, textarea').first();
		await field.pressSequentially(text);
		await field.press('Tab');
	}

	/** Adds an entry to the collection whose button reads `button`. */
	async addOption(button: string, name: string) {
		await this.choose(this.part('node-parameters').getByPlaceholder(button), name);
	}

	/** Opens a parameter's list, and gives the names in it. */
	async choices(parameter: string) {
		await this.part(`parameter-input-${parameter}`).click();
		const names = this.page.getByRole('option').locator('.option-headline');
		await names.first().waitFor();
		return (await names.allInnerTexts()).map((name) => name.trim());
	}

	/** Picks from the list that a click on `list` opens. */
	async choose(list: Locator, name: string) {
		await list.click();
		await this.page.getByRole('option').getByText(name, { exact: true }).click();
	}

	/** Drags a field of the input panel onto a parameter. */
	async map(field: string, parameter: string) {
		await this.part('run-data-schema-item').getByText(field, { exact: true }).hover();
		await this.page.mouse.down();
		const { x, y, width, height } = (await this.part(
			`parameter-input-${parameter}`,
		).boundingBox())!;
		await this.page.mouse.move(x + width / 2, y + height / 2, { steps: 10 });
		await this.page.mouse.up();
	}

	async newCredential(type: string) {
		await this.page.goto('/home/credentials/create');
		await this.choose(this.part('new-credential-type-select'), type);
		await this.part('new-credential-type-button').click();
	}

	saveCredential() {
		return this.part('editCredential-modal').getByRole('button', { name: /^Save/ }).click();
	}

	execute() {
		return this.part('node-execute-button').first().click();
	}

	async textOf(testId: string) {
		return this.part(testId).first().innerText();
	}

	waitForText(testId: string, text: string) {
		return this.part(testId).getByText(text).first().waitFor();
	}
}

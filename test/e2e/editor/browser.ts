import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import type { Browser } from 'playwright-core';

import { OWNER } from '../../support/n8n/RestClient';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

/** Long, because the editor is slow to load on a busy machine. */
const PATIENCE_MS = 90_000;

function findChromium() {
	const folders = (process.env.PATH ?? '').split(delimiter);
	const onPath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name)));
	const path = process.env.MAILROOM_CHROMIUM || onPath.find((one) => existsSync(one));
	if (!path) throw new Error('Install Chromium, or set MAILROOM_CHROMIUM to its path');
	return path;
}

export function launchChromium() {
	return chromium.launch({
		executablePath: findChromium(),
		args: [
			'--disable-gpu',
			'--disable-quic',
			'--no-first-run',
			'--disable-background-networking',
			'--disable-component-update',
			'--disable-sync',
			// Routes see only the pages' requests. This holds back the browser's own.
			'--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
		],
	});
}

/** A browser profile that is signed in to the n8n at `url`, and can reach nothing else. */
export async function signIn(browser: Browser, url: string) {
	const context = await browser.newContext({
		baseURL: url,
		viewport: { width: 1400, height: 1000 },
		reducedMotion: 'reduce',
		serviceWorkers: 'block',
	});
	context.setDefaultTimeout(PATIENCE_MS);
	const isElsewhere = ({ host }: URL) => host !== new URL(url).host;
	await context.route(isElsewhere, (route) => route.abort());
	await context.routeWebSocket(isElsewhere, (socket) => socket.close());

	const page = await context.newPage();
	await page.goto('/signin');
	await page.locator('input[type=email]').fill(OWNER.email);
	await page.locator('input[type=password]').fill(OWNER.password);
	await page.getByRole('button', { name: 'Sign in' }).click();
	await page.waitForURL(/\/home\//);
	await page.close();
	return context;
}

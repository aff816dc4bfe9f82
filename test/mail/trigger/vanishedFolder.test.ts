import { MINUTE, SECOND, World } from './model/World';

async function failedIn(name: string, settings = {}) {
	const world = new World('imap');
	for (const path of ['B', 'Else'])
		world.server.folders.set(path, structuredClone(world.server.folder()));
	await world.publish({ otherFolders: ['B'], ...settings });
	world.server.put('B', { name });
	await world.clock.advance(20 * SECOND);
	expect(world.deliveries).toEqual([`${name} #1`]);
	return world;
}

test.each([false, true])(
	'a retry follows its email out of a folder that is gone (restart: %s)',
	async (restarts) => {
		const world = await failedIn('flaky');
		if (restarts) await world.stop();
		world.server.move('flaky', 'B', 'Else');
		world.server.folders.delete('B');
		if (restarts) await world.publish({ otherFolders: ['B'] });
		await world.clock.advance(3 * MINUTE);
		expect(world.deliveries).toEqual(['flaky #1', 'flaky #2']);
		expect(await world.status()).toMatchObject([
			{ folder: 'INBOX', connected: true, lastError: '', retrying: [] },
			{ folder: 'B', connected: false, lastError: expect.stringMatching(/./) },
		]);
	},
);

test('a failed email that is deleted with its folder is reported', async () => {
	const world = await failedIn('flaky');
	world.server.folders.delete('B');
	await world.clock.advance(3 * MINUTE);
	expect(world.reportCodes).toEqual(['FOLDER_NOT_FOUND', 'DELIVERY_GIVEN_UP']);
});

test('a given-up email stays listed when its folder is renamed', async () => {
	const world = await failedIn('bad', { maxAttempts: 1 });
	world.server.move('bad', 'B', 'Else');
	world.server.folders.delete('B');
	await world.clock.advance(3 * MINUTE);
	expect((await world.status())[0].givenUp).toHaveLength(1);
});

test('the emails of a folder that is only no longer named are left alone', async () => {
	const world = await failedIn('flaky');
	await world.stop();
	await world.publish();
	await world.clock.advance(3 * MINUTE);
	expect(world.deliveries).toEqual(['flaky #1']);
});

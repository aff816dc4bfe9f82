import { migrateFolderRow } from '../../../nodes/mail/trigger/ledger/migrateFormat2';
import { DAY, MINUTE, World } from './model/World';

/** The rows that 0.3.0 (commit 06d179d) wrote in this model, with the server and n8n at that time. */
async function worldOf030(kind: 'imap' | 'pop3', crashAt: number[]) {
	const { now, folders, records, rows } = structuredClone(
		jest.requireActual(`./ledgers/2-${kind}.json`),
	);
	const world = new World(kind);
	world.crashAt = crashAt;
	await world.clock.advance(now - world.clock.now());
	for (const [path, folder] of Object.entries<any>(folders)) {
		for (const mail of folder.mails) mail.received = new Date(mail.received);
		Object.assign(world.server.folder(path), folder);
	}
	world.records.push(...records);
	for (const [key, value] of Object.entries<string>(rows)) world.store.rows.set(key, value);
	return world;
}

async function withEachCrash(play: (crashAt: number[]) => Promise<World>) {
	const { steps } = await play([]);
	for (let step = 1; step <= steps; step++) await play([step]);
}

test('IMAP: a renumbering, a Wait, a retry and a given-up email go on, through any crash', async () => {
	await withEachCrash(async (crashAt) => {
		const world = await worldOf030('imap', crashAt);
		const { server, clock, records } = world;
		// An old email without a fingerprint, which the migration of the server brings only now.
		server.put('INBOX', { name: 'old late', received: new Date(clock.now() - DAY) });
		server.add('good new');
		await world.publish({ afterSuccess: { type: 'markRead' }, errorFolder: 'Errors' });
		records.find(({ status }) => status === 'waiting')!.status = 'success';
		await clock.advance(2 * MINUTE);
		expect(world.succeeded.toSorted()).toEqual(['flaky', 'good new']);
		expect(new Set(server.actions.map(({ name }) => name))).toEqual(
			new Set(['wait', 'flaky', 'good new']),
		);
		expect(await world.status()).toMatchObject([{ givenUp: [{ subject: 'bad' }] }]);
		return world;
	});
});

test('POP3: an old email that was withheld stays old, also through new UIDs', async () => {
	const world = await worldOf030('pop3', []);
	world.server.add('good new');
	await world.publish();
	await world.clock.advance(20 * MINUTE);
	world.server.renumber();
	await world.clock.advance(5 * MINUTE);
	expect(world.deliveries).toEqual(['good new #1', 'flaky #2']);
	expect(world.rowsLike(/email/)).toEqual([]);
});

test.each([
	[{ numbering: 0 }, 20],
	[{ numbering: 1, sortsUntil: 5 }, 20],
	[{ numbering: 0, sortsUntil: 0 }, 10],
])('evicted fingerprints move the cut-off, except in the first listing: %j', (row, cutOff) => {
	expect(migrateFolderRow({ horizon: 10, forgottenBefore: 20, ...row } as any).cutOff).toBe(cutOff);
});

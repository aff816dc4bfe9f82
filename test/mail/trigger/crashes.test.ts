import fc from 'fast-check';

import type { TriggerSettings } from '../../../nodes/mail/trigger/triggerSettings';
import { lost, type ServerKind } from './model/ModelServer';
import { MINUTE, SECOND, World } from './model/World';

interface Scenario {
	kind: ServerKind;
	settings: Partial<TriggerSettings>;
	waves: string[][];
	/** Numbers of the server calls at which the link breaks. */
	breaks?: number[];
	renumbers?: boolean;
}

async function play(
	{ kind, settings, waves, breaks = [], renumbers }: Scenario,
	crashAt: number[],
) {
	const world = new World(kind);
	world.crashAt = crashAt;
	world.server.window = 12;
	let calls = 0;
	world.server.fault = () => {
		if (breaks.includes(++calls)) throw lost();
	};
	if (settings.startFrom !== 'beginning') world.server.add('old 1', 'old 2');
	await world.clock.advance(MINUTE);
	await world.publish({ pollIntervalMs: 2 * MINUTE, retryDelayMs: SECOND, ...settings });
	for (const wave of waves) {
		world.server.add(...wave);
		await world.clock.advance(3 * MINUTE);
	}
	await world.clock.advance(6 * MINUTE);
	if (renumbers) {
		world.server.renumber();
		world.server.add('good after renumbering');
		await world.clock.advance(3 * MINUTE);
	}
	return world;
}

function expectPromisesKept(world: World, { settings, waves, renumbers }: Scenario) {
	const sent = [...waves.flat(), ...(renumbers ? ['good after renumbering'] : [])];
	const good = sent.filter((name) => !name.startsWith('bad'));
	const { succeeded } = world;
	expect(succeeded).toEqual(expect.arrayContaining(good));
	const inFlight = (settings.batchSize ?? 1) * (settings.concurrency ?? 1);
	// A crash in the midst of recognising old mail repeats the mail that was being looked at.
	const mayRepeat = renumbers ? sent.length + 2 : inFlight;
	expect(succeeded.length - good.length).toBeLessThanOrEqual(world.crashes * mayRepeat);
	if (!renumbers) expect(succeeded.filter((name) => name.startsWith('old'))).toEqual([]);

	const bad = sent.filter((name) => name.startsWith('bad'));
	const givenUp = world.reportCodes.filter((code) => code === 'DELIVERY_GIVEN_UP').length;
	expect(givenUp).toBeGreaterThanOrEqual(bad.length);
	expect(givenUp).toBeLessThanOrEqual(bad.length + world.crashes * mayRepeat);

	const touched = (type: string) => {
		const done = world.server.actions.filter(({ action }) => action.type === type);
		return new Set(done.map(({ name }) => name));
	};
	const whole = good.filter((name) => !name.startsWith('unreadable'));
	expect(touched('delete')).toEqual(new Set(settings.afterSuccess ? whole : []));
	expect(touched('move')).toEqual(new Set(settings.errorFolder ? bad : []));
}

const waves = [
	['good slow 1', 'flaky 2', 'good 3', 'unreadable 4'],
	['bad 5', 'good 6'],
];
const remove = { type: 'delete' } as const;

test.each<[string, Scenario]>([
	['IMAP, leaving mail', { kind: 'imap', settings: {}, waves }],
	[
		'IMAP, deleting, in parallel batches',
		{
			kind: 'imap',
			settings: { afterSuccess: remove, errorFolder: 'Errors', batchSize: 2, concurrency: 2 },
			waves,
		},
	],
	[
		'IMAP, across a new UIDVALIDITY',
		{ kind: 'imap', settings: {}, waves: [['good 1']], renumbers: true },
	],
	['POP3, leaving mail', { kind: 'pop3', settings: { batchSize: 2 }, waves }],
	['POP3, deleting', { kind: 'pop3', settings: { afterSuccess: remove }, waves }],
	[
		'POP3 that hides fetched mail',
		{ kind: 'gmailPop3', settings: { afterSuccess: remove, startFrom: 'beginning' }, waves },
	],
])(
	'a crash at any step loses nothing and repeats only what was in flight: %s',
	async (_, scenario) => {
		const calm = await play(scenario, []);
		expectPromisesKept(calm, scenario);
		for (let step = 1; step <= calm.steps; step++) {
			const world = await play(scenario, [step]);
			expect(world.crashes).toBe(1);
			expectPromisesKept(world, scenario);
		}
	},
);

test('random settings, mail, broken links and several crashes keep the promises', async () => {
	const fate = fc.constantFrom('good', 'good', 'good slow', 'flaky', 'bad', 'unreadable');
	const scenario = fc
		.record({
			kind: fc.constantFrom<ServerKind>('imap', 'pop3'),
			deletes: fc.boolean(),
			batchSize: fc.integer({ min: 1, max: 4 }),
			concurrency: fc.integer({ min: 1, max: 3 }),
			fates: fc.array(fc.array(fate, { maxLength: 6 }), { minLength: 1, maxLength: 3 }),
			breaks: fc.array(fc.integer({ min: 1, max: 50 }), { maxLength: 5 }),
		})
		.map(({ kind, deletes, batchSize, concurrency, fates, breaks }) => ({
			kind,
			breaks,
			settings: { batchSize, concurrency, afterSuccess: deletes ? remove : undefined },
			waves: fates.map((wave, i) => wave.map((name, j) => `${name} ${i}.${j}`)),
		}));
	const crashes = fc.array(fc.integer({ min: 1, max: 400 }), { maxLength: 4 });
	await fc.assert(
		fc.asyncProperty(scenario, crashes, async (chosen, crashAt) =>
			expectPromisesKept(await play(chosen, crashAt), chosen),
		),
		{ seed: 20270103, numRuns: 200 },
	);
});

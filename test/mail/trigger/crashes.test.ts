import fc from 'fast-check';

import type { TriggerSettings } from '../../../nodes/mail/trigger/triggerSettings';
import { lost, type ServerKind } from './model/ModelServer';
import { MINUTE, SECOND, World } from './model/World';

const AFTER_UPHEAVAL = ['good after 1', 'good after 2'];

interface Scenario {
	kind: ServerKind;
	settings: Partial<TriggerSettings>;
	waves: string[][];
	/** Numbers of the server calls at which the link breaks. */
	breaks?: number[];
	/** What happens to the server's UIDs at the end. */
	upheaval?: 'renumbering' | 'restore';
	queueMode?: boolean;
	/** Numbers of the executions whose first step fails through no fault of the email. */
	hostFaults?: number[];
	silences?: World['silences'];
}

async function play(
	{
		kind,
		settings,
		waves,
		breaks = [],
		upheaval,
		queueMode = false,
		hostFaults = [],
		silences = {},
	}: Scenario,
	crashAt: number[],
) {
	const world = new World(kind);
	world.crashAt = crashAt;
	world.queueMode = queueMode;
	world.silences = silences;
	world.server.window = 12;
	let executions = 0;
	world.hostFault = () => hostFaults.includes(++executions);
	let calls = 0;
	world.server.fault = () => {
		if (breaks.includes(++calls)) throw lost();
	};
	if (settings.startFrom !== 'beginning') world.server.add('old 1', 'old 2');
	await world.clock.advance(MINUTE);
	await world.publish({ pollIntervalMs: 2 * MINUTE, retryDelayMs: SECOND, ...settings });
	const advance = async (minutes: number) => {
		for (let minute = 0; minute < minutes; minute++) {
			await world.clock.advance(MINUTE);
			for (const one of world.executions) if (one.status === 'waiting') one.status = 'success';
		}
	};
	// The first wave comes well after the start, also if a crash has put that off.
	await world.clock.advance(10 * SECOND);
	const restore = world.server.backUp();
	for (const wave of waves) {
		world.server.add(...wave);
		await advance(2);
	}
	await advance(breaks.length + hostFaults.length + Object.keys(silences).length > 0 ? 8 : 2);
	if (upheaval) {
		if (upheaval === 'restore') restore();
		else world.server.renumber();
		world.server.add(...AFTER_UPHEAVAL);
		await advance(kind === 'imap' ? 1 : 3);
	}
	return world;
}

function expectPromisesKept(world: World, { settings, waves, upheaval }: Scenario) {
	const sent = [...waves.flat(), ...(upheaval ? AFTER_UPHEAVAL : [])];
	const bad = sent.filter((name) => /^(bad|killer)/.test(name));
	const givenUp = world.reports.filter(({ code }) => code === 'DELIVERY_GIVEN_UP');
	const givenUpNames = new Set(givenUp.map(({ details }) => details!.subject as string));
	// Only an email that was cut off more than once, or also failed by itself, may be given up with them.
	const unlucky = sent.filter((name) => {
		const crashed = world.records.filter(
			(one) => one.status === 'crashed' && one.names.includes(name),
		);
		return !bad.includes(name) && givenUpNames.has(name) && crashed.length > 1;
	});
	expect(givenUpNames).toEqual(new Set([...bad, ...unlucky]));
	expect(givenUp.length).toBeLessThanOrEqual(
		givenUpNames.size + world.crashes * (settings.concurrency ?? 1),
	);

	// n8n's record tells how an execution ended, so no crash makes an email succeed twice.
	const good = sent.filter((name) => !givenUpNames.has(name));
	expect(world.succeeded.toSorted()).toEqual(good.toSorted());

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
	['bad 5', 'wait 6'],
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
		{ kind: 'imap', settings: {}, waves: [['good 1', 'bad 2']], upheaval: 'renumbering' },
	],
	[
		'IMAP, across a restore',
		{ kind: 'imap', settings: {}, waves: [['good 1']], upheaval: 'restore' },
	],
	[
		'IMAP, on workers',
		{ kind: 'imap', settings: { afterSuccess: remove }, waves, queueMode: true },
	],
	[
		'IMAP, beside an email that kills n8n',
		{ kind: 'imap', settings: { concurrency: 2 }, waves: [['killer 1', 'good slow 2']] },
	],
	[
		'IMAP, when n8n does not tell how executions ended',
		{
			kind: 'imap',
			settings: { afterSuccess: remove },
			waves: [['good 1', 'flaky 2']],
			silences: { 1: 'stoppedInQueue', 2: 'afterEnd', 3: 'noRecord' },
		},
	],
	['POP3, leaving mail', { kind: 'pop3', settings: { batchSize: 2 }, waves }],
	[
		'POP3, across new UIDs',
		{ kind: 'pop3', settings: {}, waves: [['good 1', 'bad 2']], upheaval: 'renumbering' },
	],
	[
		'POP3, across a restore',
		{ kind: 'pop3', settings: { afterSuccess: remove }, waves: [['good 1']], upheaval: 'restore' },
	],
	['POP3, deleting', { kind: 'pop3', settings: { afterSuccess: remove }, waves }],
	[
		'POP3 that hides fetched mail',
		{ kind: 'gmailPop3', settings: { afterSuccess: remove, startFrom: 'beginning' }, waves },
	],
])('a crash at any step loses nothing and lets nothing succeed twice: %s', async (_, scenario) => {
	const calm = await play(scenario, []);
	expectPromisesKept(calm, scenario);
	for (let step = 1; step <= calm.steps; step++) {
		const world = await play(scenario, [step]);
		expect(world.crashes).toBeGreaterThan(0);
		expectPromisesKept(world, scenario);
	}
});

test('random settings, mail, broken links, faults of the host and several crashes keep the promises', async () => {
	const fate = fc.constantFrom('good', 'good', 'good slow', 'flaky', 'bad', 'unreadable', 'wait');
	const scenario = fc
		.record({
			kind: fc.constantFrom<ServerKind>('imap', 'pop3'),
			deletes: fc.boolean(),
			queueMode: fc.boolean(),
			hostFaults: fc.array(fc.integer({ min: 1, max: 12 }), { maxLength: 6 }),
			silences: fc.dictionary(
				fc.integer({ min: 1, max: 12 }).map(String),
				fc.constantFrom('stoppedInQueue' as const, 'noRecord' as const, 'afterEnd' as const),
				{ maxKeys: 2 },
			),
			batchSize: fc.integer({ min: 1, max: 4 }),
			concurrency: fc.integer({ min: 1, max: 3 }),
			fates: fc.array(fc.array(fate, { maxLength: 6 }), { minLength: 1, maxLength: 3 }),
			breaks: fc.array(fc.integer({ min: 1, max: 50 }), { maxLength: 5 }),
		})
		.map(({ deletes, batchSize, concurrency, fates, ...rest }) => ({
			...rest,
			settings: { batchSize, concurrency, afterSuccess: deletes ? remove : undefined },
			waves: fates.map((wave, i) => wave.map((name, j) => `${name} ${i}.${j}`)),
		}));
	const crashes = fc.array(fc.integer({ min: 1, max: 200 }), { maxLength: 4 });
	await fc.assert(
		fc.asyncProperty(scenario, crashes, async (chosen, crashAt) =>
			expectPromisesKept(await play(chosen, crashAt), chosen),
		),
		{ seed: 20270103, numRuns: 200 },
	);
});

import fc from 'fast-check';

import { lost } from './model/ModelServer';
import { MINUTE, SECOND, World } from './model/World';

const event = fc.record({
	kind: fc.constantFrom(
		'add',
		'add',
		'add',
		'move',
		'move',
		'file',
		'renumber',
		'crash',
		'republish',
		'rename',
		'resume',
	),
	fate: fc.constantFrom('good', 'good slow', 'flaky', 'wait', 'bad'),
	choice: fc.nat(20),
	pauseMs: fc.constantFrom(0, 50, 300, 2 * SECOND, 7 * SECOND, 70 * SECOND),
});

const scenario = fc.record({
	events: fc.array(event, { maxLength: 12, size: 'max' }),
	action: fc.constantFrom(undefined, 'markRead' as const, 'delete' as const),
	otherFolders: fc.constantFrom<string[]>([], ['Other']),
	errorFolder: fc.constantFrom(undefined, 'Errors'),
	batchSize: fc.integer({ min: 1, max: 3 }),
	breaks: fc.array(fc.integer({ min: 8, max: 120 }), { maxLength: 3 }),
});

test('moves, renumberings, crashes and new host names in any order lose and repeat nothing', async () => {
	const property = fc.asyncProperty(scenario, async ({ events, action, breaks, ...rest }) => {
		const world = new World('imap');
		const { server, clock } = world;
		const folders = ['INBOX', ...rest.otherFolders];
		const settings = {
			...rest,
			afterSuccess: action && { type: action },
			retryDelayMs: 3 * SECOND,
			maxAttempts: 6,
		};
		for (const path of folders) server.put(path, { name: `old ${path}` });
		let calls = 0;
		server.fault = () => {
			if (breaks.includes(++calls)) throw lost();
		};
		await clock.advance(MINUTE);
		await world.publish(settings);
		await clock.advance(10 * SECOND);

		const sent: string[] = [];
		const movedAt = new Map<string, number>();
		const resume = () => {
			for (const one of world.executions) if (one.status === 'waiting') one.status = 'success';
		};
		for (const [index, { kind, fate, choice, pauseMs }] of events.entries()) {
			if (kind === 'add') {
				sent.push(`${fate} ${index}`);
				server.put(folders[choice % folders.length], { name: sent.at(-1)! });
			} else if (kind === 'move' && folders.length > 1) {
				const all = folders.flatMap((path) => server.names(path).map((name) => [name, path]));
				const [name, from] = all[choice % all.length];
				// An email that is back before the trigger has seen it elsewhere counts as a new one.
				if (clock.now() - (movedAt.get(name) ?? 0) < MINUTE) continue;
				movedAt.set(name, clock.now());
				server.move(name, from, from === 'INBOX' ? 'Other' : 'INBOX');
			} else if (kind === 'file') {
				// As a person does who files an email on which the workflow has just failed.
				const failed = world.executions.filter(({ status }) => status === 'failed');
				const name = failed.at(-1)?.names[0];
				const from = folders.find((path) => server.names(path).includes(name!));
				if (from) server.move(name!, from, 'Done');
			} else if (kind === 'renumber') {
				server.renumber();
			} else if (kind === 'crash') {
				world.crash();
				await clock.advance(5 * SECOND);
			} else if (kind === 'republish') {
				world.trigger.stop();
				await clock.advance(SECOND);
				await world.publish(settings);
			} else if (kind === 'rename') {
				world.credential = { ...world.credential, host: `host ${index}` };
			} else if (kind === 'resume') {
				resume();
			}
			await clock.advance(pauseMs);
		}
		for (let round = 0; round < 6; round++) {
			await clock.advance(40 * SECOND);
			resume();
		}
		const givenUp = world.reports.filter(({ code }) => code === 'DELIVERY_GIVEN_UP');
		const ended = [...world.succeeded, ...givenUp.map(({ details }) => details!.subject)];
		expect(ended.toSorted()).toEqual(sent.toSorted());
		expect(givenUp).toHaveLength(sent.filter((name) => name.startsWith('bad')).length);
	});
	await fc.assert(property, { seed: 20270104, numRuns: 150 });
});

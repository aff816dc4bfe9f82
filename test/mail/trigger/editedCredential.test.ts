import { MailError } from '../../../nodes/mail/errors';
import { MINUTE, SECOND, World } from './model/World';

test.each(['imap', 'pop3'] as const)(
	'over %s, a corrected password ends the pause after refusals, and nothing else does',
	async (kind) => {
		const world = new World(kind);
		await world.publish();
		world.server.fault = (call) => {
			if (call !== 'open' || world.credential.password === 'right') return;
			throw new MailError('LOGIN_REFUSED', 'Wrong password', { advice: 'Correct it.' });
		};
		world.server.restart();
		await world.clock.advance(20 * MINUTE);
		expect(world.passwords.length).toBeLessThan(15);

		world.server.add('a');
		world.credential = { ...world.credential, password: 'right' };
		await world.clock.advance(3 * SECOND);

		expect(world.succeeded).toEqual(['a']);
	},
);

test('a trigger in IDLE signs in once with an edited credential, and goes on listening', async () => {
	const world = new World('imap');
	await world.publish();
	world.credential = { ...world.credential, password: 'second' };
	await world.clock.advance(6 * SECOND);
	world.server.add('a');
	await world.clock.advance(SECOND);

	expect([world.succeeded, world.passwords]).toEqual([['a'], ['first', 'second']]);
	expect([world.server.openSessions, world.log]).toEqual([1, []]);
});

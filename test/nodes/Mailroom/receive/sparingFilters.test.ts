import { sampleMail } from '../../../support/sampleMail';
import { act, serve, state } from '../actions/setup';

const deleting = (filters: object) => ({ operation: 'getMany', afterReceive: 'delete', filters });

test.each(['1; 2', '1, 2', '1\n2', "={{ ['1', '2'] }}", '"1"', '1*', '1|2', '1 OR 2'])(
	'Not Subject %j deletes nothing',
	async (notSubject) => {
		const server = await serve(2);
		await expect(act(server, deleting({ notSubject }))).rejects.toThrow('one plain text');
		const leaving = { operation: 'getMany', filters: { notSubject } };
		await expect(act(server, leaving)).rejects.toThrow('one plain text');
		expect(state(server)).toEqual(['1', '2']);
	},
);

test('a date that is computed from an empty cell deletes nothing', async () => {
	const server = await serve(2);
	const parameters = deleting({ before: '={{ new Date(Date.now() - $json.days * 864e5) }}' });
	await expect(act(server, parameters, [{ days: 30 }, { days: null }])).rejects.toThrow(
		"$json.days in 'Received Before' is empty",
	);
	expect(state(server)).toEqual(['1', '2']);
});

test('a full stop after an address in Not From is no part of it', async () => {
	const server = await serve(0);
	for (const From of ['a@x.test', 'b@x.test'])
		server.addMail(sampleMail('a', { headers: { From } }));
	await act(server, deleting({ notFrom: 'a@x.test.' }));
	expect(state(server)).toEqual(['1']);
});

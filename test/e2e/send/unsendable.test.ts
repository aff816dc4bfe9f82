import { addresses, rows, useN8n } from './setup';

const lab = useN8n();

test('an unknown user behind a host with "rate" in its name is skipped, and the rest go', async () => {
	const refusal = '550 5.1.1 <anna@example.test>: host mx.best-rate.example said: User unknown';
	const { server, send } = await lab.smtp({
		onRecipient: (to) => (to.startsWith('anna') ? refusal : undefined),
	});

	const run = await lab.n8n.run(
		[send({ options: { skipUnsendable: true } })],
		rows('anna', 'ben', 'cleo'),
	);

	expect(run.status).toBe('success');
	expect(run.json()).toMatchObject([
		{ status: 'skipped', response: expect.stringContaining('User unknown') },
		{ status: 'sent' },
		{ status: 'sent' },
	]);
	expect(server.recipients().sort()).toEqual(addresses('ben', 'cleo'));
});

test.each([false, true])(
	'an added, empty Test Recipient sends nothing (Skip Unsendable: %s)',
	async (skipUnsendable) => {
		const { server, send } = await lab.smtp();
		const options = { testRecipient: '', skipUnsendable };

		const run = await lab.n8n.run([send({ options })], rows('anna', 'ben'));

		expect(run.error?.message).toContain("'Test Recipient' is empty");
		expect(server.mails).toEqual([]);
	},
);

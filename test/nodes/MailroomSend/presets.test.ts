import type { SmtpAccount } from '../../../nodes/mail/net/account';
import { useSendNode } from './sendHost';
import { failing } from '../../mail/send/setup';

let mockAccount: SmtpAccount;
jest.mock('../../../nodes/shared/account/readAccount', () => ({
	...jest.requireActual('../../../nodes/shared/account/readAccount'),
	readSmtpAccount: async () => mockAccount,
}));

const start = useSendNode();
const row = { to: 'a@example.test' };

test.each([
	[true, undefined],
	[false, [expect.stringContaining('IMAP was asked for')]],
])(
	'where the provider files sent mail is %s, a copy is tried only if needed',
	async (filesSentMail, warnings) => {
		const { server, run } = await start();
		mockAccount = { ...server.account, filesSentMail };
		const credential = () => {
			throw new Error('IMAP was asked for');
		};

		const [result] = await run([row], { saveTo: 'sent' }, { credential });

		expect([result.status, result.warnings]).toEqual(['sent', warnings]);
	},
);

test("the provider's rate applies by default", async () => {
	const { server, run } = await start();
	mockAccount = { ...server.account, ratePerMinute: 120 };
	const started = performance.now();

	await run([row, row, row]);

	expect(performance.now() - started).toBeGreaterThan(1000);
});

test('a long run logs its progress and its pauses', async () => {
	const intervals = jest.spyOn(global, 'setInterval');
	const { server, prepare } = await start({
		onMailFrom: failing(1, '454 Maximum sending rate exceeded'),
		onMail: () => void (intervals.mock.calls.find(([, ms]) => ms === 10_000)![0] as () => void)(),
	});
	mockAccount = server.account;
	const { run, log } = prepare([row]);

	await run().finally(() => intervals.mockRestore());

	expect(log.join('\n')).toMatch(/Pausing for 1 s, as the server said: 454[^]*0 of 1 emails done/);
});

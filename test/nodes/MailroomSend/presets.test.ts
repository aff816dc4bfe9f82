import type { SmtpAccount } from '../../../nodes/mail/net/account';
import { useSendNode } from './sendHost';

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

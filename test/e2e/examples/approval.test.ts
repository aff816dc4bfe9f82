import { bounceOf } from '../../support/bounce';
import { credentialsByType } from '../../support/n8n/workflowJson';
import { type Example, parametersOf, setFields } from '../../support/n8n/examples';
import { emailOf, parsed, pressButton, replyTo } from '../../support/replyTo';
import { waitFor } from '../../support/waitFor';
import { PATIENT, useLab } from './setup';

const lab = useLab();

async function start(name: string, change?: (example: Example, mailbox: object) => void) {
	const { user, credential } = await lab.mailbox('imap', 'Mailbox', {
		trustedChecker: 'mx.example.com',
	});
	const { server, smtp } = await lab.smtpAccount();
	const mailbox = credentialsByType([credential]);
	const workflow = await lab.load(name, [credential, smtp], (example) =>
		change?.(example, mailbox),
	);
	const sentTo = (name: string) =>
		server.mails.filter(({ to }) => to[0] === `${name}@example.com`).map(({ raw }) => raw);
	const emailTo = (name: string, nth = 0) => waitFor(() => sentTo(name)[nth], PATIENT);
	return { user, server, workflow, sentTo, emailTo };
}

describe('the approval', () => {
	test('tells the requester of a yes after asking again, and not of a forged one', async () => {
		const { user, workflow, emailTo } = await start('approval');
		expect((await workflow.run()).status).toBe('waiting');
		const request = await emailTo('manager');
		const forged = 'mx.example.com; dmarc=fail header.from=example.com';
		await user.deliver(replyTo(request, 'Approve', { 'Authentication-Results': forged }));
		await user.deliver(replyTo(request, 'No', { 'Auto-Submitted': 'auto-replied' }));
		await user.deliver(replyTo(request, 'yes, but next year'));
		await user.deliver(pressButton(await emailTo('manager', 1), 'Approve'));

		expect(parsed(await emailTo('office'))).toMatchObject({
			subject: 'Approved: A new printer, 480 EUR',
			detail: { text: expect.stringContaining('yes, but next year') },
		});
	});

	test.each([
		['Declined', (raw: Buffer) => pressButton(raw, 'Decline')],
		[
			'The approver cannot be reached',
			(raw: Buffer) => bounceOf(parsed(raw).messageId, 'manager@example.com'),
		],
		['No decision in time', undefined],
	])('says "%s"', async (outcome, answer) => {
		const { user, workflow, emailTo } = await start('approval', (example) => {
			if (!answer)
				Object.assign(parametersOf(example, 'Ask'), { waitAmount: 2 / 86_400, options: {} });
		});
		await workflow.start();
		if (answer) await user.deliver(answer(await emailTo('manager')));
		expect(parsed(await emailTo('office')).subject).toBe(`${outcome}: A new printer, 480 EUR`);
	});

	test('sends nothing in a dry run, and nothing to the requester in a test', async () => {
		const withOptions = (options: object) =>
			start('approval', (example) => void (parametersOf(example, 'Ask').options = options));
		const dry = await withOptions({ dryRun: true });
		expect([(await dry.workflow.run()).status, dry.server.mails]).toEqual(['success', []]);

		const { user, workflow, emailTo, sentTo } = await withOptions({
			testRecipient: 'me@example.com',
		});
		await workflow.start();
		await user.deliver(pressButton(await emailTo('me'), 'Approve'));
		await workflow.waitForExecutions(1, 'success');
		expect([sentTo('me').length, sentTo('office')]).toEqual([2, []]);
	});

	test('works behind a trigger on the same mailbox', async () => {
		const { user, workflow, emailTo } = await start('approval', (example, credentials) => {
			Object.assign(example.nodes[0], { type: 'n8n-nodes-mailroom.mailroomTrigger', credentials });
			setFields(example, 'The request', {
				what: '={{ $json.subject }}',
				requester: '={{ $json.from }}',
			});
		});
		await workflow.publish();
		await user.deliver(emailOf({ From: 'ben@example.com', Subject: 'A chair' }, 'Please'));
		await user.deliver(replyTo(await emailTo('manager'), 'Yes'));
		expect(parsed(await emailTo('ben')).subject).toBe('Approved: A chair');

		await user.deliver(emailOf({ From: 'ben@example.com', Subject: 'A desk' }, 'Please'));
		expect(parsed(await emailTo('manager', 1)).subject).toMatch(/^Please approve: A desk/);
	});
});

test('chasing stops at a reply or a bounce, and a second run writes to no customer again', async () => {
	const names = ['quick', 'silent', 'gone', 'away', 'not an address'];
	const invoices = names.map((name, n) => ({
		number: n + 1,
		amount: '5 EUR',
		email: `${name}@example.com`,
	}));
	const { user, workflow, sentTo, emailTo } = await start('chase-invoices', (example) => {
		const parameters = { jsCode: `return ${JSON.stringify(invoices)}` };
		Object.assign(example.nodes[1], { type: 'n8n-nodes-base.code', typeVersion: 2, parameters });
		// Each day lasts a second.
		const chase = parametersOf(example, 'Chase');
		chase.waitUnit = 'minutes';
		chase.waitAmount /= 60;
		chase.options.remindAfter /= 60;
		for (const reminder of chase.options.laterReminders.values) reminder.after /= 60;
	});
	await workflow.start();
	await user.deliver(replyTo(await emailTo('quick'), 'Paid today'));
	await user.deliver(bounceOf(parsed(await emailTo('gone')).messageId, 'gone@example.com'));
	await user.deliver(replyTo(await emailTo('away'), 'Away', { 'Auto-Submitted': 'auto-replied' }));
	await workflow.waitForExecutions(1, 'success');

	const counts = () => names.map((name) => sentTo(name).length);
	const lastTo = (name: string) => parsed(sentTo(name).at(-1)!).detail!.text;
	expect(['silent', 'away'].map(lastTo)).toEqual(
		Array(2).fill(expect.stringMatching(/^This is our last/)),
	);
	expect(['quick', 'gone'].map(lastTo)).toEqual(Array(2).fill(expect.not.stringMatching(/last/)));
	expect(
		sentTo('bookkeeper')
			.map((raw) => parsed(raw).subject)
			.sort(),
	).toEqual([
		'Invoice 1: the customer replied',
		'Invoice 2: no reply',
		'Invoice 3: the customer cannot be reached',
		'Invoice 4: no reply',
		'Invoice 5: the customer cannot be reached',
	]);

	const before = counts();
	expect((await workflow.run()).status).toBe('waiting');
	expect(counts()).toEqual(before);
});

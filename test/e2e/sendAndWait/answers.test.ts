import schema from '../../../nodes/MailroomSend/__schema__/v1.0.0/email/sendAndWait.json';
import { bounceOf } from '../../support/bounce';
import { startDovecot } from '../../support/dovecot';
import { binary, type NodeSpec, sharedN8n } from '../../support/n8n';
import { emailOf, parsed, pressButton, replyTo } from '../../support/replyTo';
import { waitFor } from '../../support/waitFor';
import { DESK, people, useDesk } from './desk';

let n8n: Awaited<ReturnType<typeof sharedN8n>>;
beforeAll(async () => void (n8n = await sharedN8n()));
afterAll(() => n8n?.close());
const startDesk = useDesk();

const minutes = (seconds: number) => ({ waitUnit: 'minutes', waitAmount: seconds / 60 });
/** Shows which input item each of its items is paired with. */
const showPairing = (name: string, output: number): NodeSpec => ({
	type: 'set',
	name,
	typeVersion: 3.4,
	after: [['Ask', output]],
	parameters: { mode: 'raw', jsonOutput: `={{ { to: $('Start').item.json.to } }}` },
});

test('in the editor, each item leaves with its own outcome, after one reminder', async () => {
	const { ask, imap, smtp, emailTo, sentTo, finished } = await startDesk(n8n);
	const options = { remindAfter: 0.1, onOtherReply: 'continue' };
	const parameters = { responseType: 'approval', ...minutes(12), options };
	const workflow = await n8n.createWorkflow([
		ask(parameters, { alwaysOutputData: true }),
		showPairing('Answered', 0),
		showPairing('No Answer', 1),
	]);
	smtp.script.onMail = ({ to, raw }) => {
		const name = to[0].split('@')[0];
		const withFile = [
			'--part\n\nYes, but only half',
			'--part\nContent-Disposition: attachment; filename=terms.txt\n\nHalf',
			'--part--',
		].join('\n');
		const answer = {
			anna: pressButton(raw, 'Approve'),
			ben: pressButton(raw, 'Decline'),
			cleo: replyTo(raw, withFile, { 'Content-Type': 'multipart/mixed; boundary=part' }),
			dan: bounceOf(parsed(raw).messageId, to[0]),
			eve: replyTo(raw, 'Yes', { 'Auto-Submitted': 'auto-replied' }),
			finn: sentTo('finn').length > 0 && replyTo(raw, 'yes'),
		}[name];
		if (answer) imap.addMail(answer);
	};
	const names = ['eve', 'anna', 'ben', 'dan', 'cleo', 'finn'];

	const run = await finished(await workflow.start(people(...names)));

	const outcomes = (output: number) =>
		run.json('Ask', output).map(({ outcome, approved, answer }) => [outcome, approved, answer]);
	expect(outcomes(0)).toEqual([
		['approved', true, ''],
		['declined', false, ''],
		['replied', false, 'Yes, but only half'],
		['approved', true, 'yes'],
	]);
	expect(outcomes(1)).toEqual([
		['timeout', false, ''],
		['bounced', false, ''],
	]);
	const paired = (node: string) => run.json(node).map(({ to }) => to.split('@')[0]);
	expect([paired('Answered'), paired('No Answer')]).toEqual([
		['anna', 'ben', 'cleo', 'finn'],
		['eve', 'dan'],
	]);
	expect(run.runs('Ask')).toHaveLength(1);
	expect(run.hints('Ask')).toEqual([expect.stringContaining('Each item gets its own email')]);
	const cleo = run.items('Ask')[2];
	expect(cleo.json).toMatchObject({
		request: { status: 'sent', to: 'cleo@example.test' },
		reply: { folder: 'INBOX', senderCheck: { result: 'unknown' } },
	});
	expect(Object.keys(cleo.json)).toEqual(Object.keys(schema.properties));
	expect(String(await n8n.download(cleo.binary!.attachment_0))).toBe('Half');
	expect(run.json('Ask', 1).map(({ reply }) => reply?.kind ?? reply)).toEqual([null, 'bounce']);

	expect(names.map((name) => sentTo(name).length)).toEqual([2, 1, 1, 1, 1, 2]);
	const [request, reminder] = [parsed(await emailTo('eve')), parsed(await emailTo('eve', 1))];
	expect(reminder.subject).toBe(`Re: ${request.subject}`);
	expect(reminder.references).toContain(request.messageId);
	expect(reminder.messageId).not.toBe(request.messageId);
	expect(reminder.detail!.text).toMatch(/^This is a reminder.*May we\?.*Approve/s);
	expect(imap.folder().mails.flatMap(({ flags }) => [...flags])).toEqual([]);
});

test('behind a trigger that moves the reply away, on Dovecot, with the Message-ID replaced', async () => {
	const dovecot = await startDovecot();
	const user = dovecot.user();
	await user.createFolder('Done');
	const { ask, credentials, emailTo, finished, asleep } = await startDesk(
		n8n,
		user.credential('imap'),
	);
	const trigger = (subject: string) => ({
		type: 'mailroomTrigger',
		credentials: [credentials[1]],
		parameters: { filters: { subject }, afterSuccess: 'move', moveTo: 'Done' },
	});
	const asking = await n8n.createWorkflow([
		trigger('Order'),
		ask({ to: 'anna@example.test', subject: 'Refund?', message: '={{ $json.subject }}' }),
	]);
	const filing = await n8n.createWorkflow([trigger('Refund'), { type: 'noOp' }]);
	try {
		await Promise.all([asking.publish(), filing.publish()]);
		await user.deliver(emailOf({ From: 'ben@example.test', Subject: 'Order 7' }, 'Broken'));
		const request = String(await emailTo('anna')).replace(/Message-ID:\s+.*/, 'Message-ID: <a@b>');
		const [{ id }] = await asking.executions();
		await asleep(id);

		await user.deliver(replyTo(request, 'Go ahead', { From: 'cleo@example.test' }));

		expect((await finished(id)).json()).toMatchObject([{ outcome: 'replied', answer: 'Go ahead' }]);
		expect(parsed(request).addresses.replyTo[0].address).toBe(user.address);
		await waitFor(async () => (await user.subjects('Done')).length === 2, { intervalMs: 300 });
	} finally {
		await Promise.all([asking.unpublish(), filing.unpublish()]);
		await dovecot.close();
	}
});

test('in a loop in a sub-workflow, each pass waits for its own answer', async () => {
	const { ask, imap, smtp, finished } = await startDesk(n8n);
	smtp.script.onMail = ({ to, raw }) => void imap.addMail(replyTo(raw, `From ${to[0]}`));
	const child = await n8n.createWorkflow([
		{
			type: 'executeWorkflowTrigger',
			typeVersion: 1.1,
			parameters: { inputSource: 'passthrough' },
		},
		{ type: 'splitInBatches', typeVersion: 3, after: ['executeWorkflowTrigger', 'Ask'] },
		ask({}, { after: [['splitInBatches', 1]] }),
		{ type: 'noOp', after: ['splitInBatches'] },
	]);
	await child.publish();
	const parent = await n8n.createWorkflow([
		{ type: 'executeWorkflow', parameters: { workflowId: child.id } },
	]);

	const run = await finished(await parent.start(people('anna', 'ben')));

	expect(run.json().map(({ answer }) => answer)).toEqual([
		'From anna@example.test',
		'From ben@example.test',
	]);
});

test('a retry sends only what failed, and a used key waits for the email that went', async () => {
	const { ask, imap, smtp, emailTo, finished, asleep } = await startDesk(n8n);
	const options = { idempotencyKey: '={{ $json.to }}', connections: 1 };
	const workflow = await n8n.createWorkflow([ask({ responseType: 'approval', options })]);
	smtp.script.onRecipient = (to) => (to.startsWith('ben') ? '550 5.1.1 Unknown' : '');
	const failed = await workflow.run(people('anna', 'ben'));
	imap.addMail(pressButton(await emailTo('anna'), 'Approve'));
	smtp.script.onRecipient = undefined;

	const retried = await n8n.executions.retry(failed.id);
	const again = await asleep(await workflow.start());
	imap.addMail(pressButton(await emailTo('ben'), 'Decline'));

	for (const { id } of [retried, again]) {
		expect((await finished(id)).json()).toMatchObject([{ approved: true }, { approved: false }]);
	}
	expect([failed.status, smtp.mails.length]).toEqual(['error', 2]);
});

test('what cannot be asked never leaves by Answered, and does not sleep', async () => {
	const { ask, imap, smtp } = await startDesk(n8n);
	const run = (node: NodeSpec, items = people('anna')) => n8n.run([node], items);
	smtp.script.onRecipient = () => '550 5.1.1 Unknown';

	const dry = await run(ask({ options: { dryRun: true } }));
	expect(dry.json('Ask', 1)).toMatchObject([{ outcome: 'dryRun', request: { status: 'dryRun' } }]);
	const skipped = await run(ask({ options: { skipUnsendable: true } }));
	expect(skipped.json('Ask', 1)).toMatchObject([{ outcome: 'bounced', reply: null }]);
	const regular = await run(ask({}, { onError: 'continueRegularOutput' }));
	expect([regular.json('Ask', 0), regular.json('Ask', 1)[0].error]).toEqual([
		[],
		expect.any(String),
	]);
	const apart = await run(ask({}, { onError: 'continueErrorOutput' }));
	expect([0, 1, 2].map((output) => apart.json('Ask', output).length)).toEqual([0, 0, 1]);

	smtp.script.onRecipient = undefined;
	const errors = [
		await run(ask({ options: { remindAfter: 3 } })),
		await run(ask({ waitAmount: '={{ $json.days }}' })),
		await run(ask({ waitAmount: '={{ $json.days }}' }), [
			{ json: { ...people('a')[0].json, days: '' } },
		] as never),
		await run(ask({ responseType: 'approval', cc: DESK, subject: 'Hi', message: 'Hi' })),
	].map(({ error }) => error?.message);
	expect(errors).toEqual(
		['reminder', '"days"', 'Wait Amount', 'To Email'].map((text) => expect.stringContaining(text)),
	);
	const wrong = await startDesk(n8n, { ...imap.credential, password: 'wrong' });
	expect((await run(wrong.ask())).error.context.code).toBe('LOGIN_REFUSED');
	const ofItem = await startDesk(n8n, { ...imap.credential, user: '={{ $json.box }}' });
	const withBox = [{ json: { ...people('anna')[0].json, box: DESK } }];
	expect((await run(ofItem.ask(), withBox)).error.message).toContain('depends on this execution');
	const limited = await n8n.createWorkflow([ask()], { executionTimeout: 3600 });
	expect((await limited.run(people('anna'))).error.message).toContain('time-out');
	expect([smtp, wrong.smtp, ofItem.smtp].flatMap(({ mails }) => mails)).toEqual([]);
});

test('all must approve: who is unclear is asked again, and only who is silent is reminded', async () => {
	const { ask, imap, smtp, sentTo, finished } = await startDesk(n8n);
	const options = { remindAfter: 0.2 };
	const workflow = await n8n.createWorkflow([
		ask({ responseType: 'approval', approvers: 'all', ...minutes(200), options }),
	]);
	smtp.script.onMail = ({ to, raw }) => {
		if (to.length > 1) {
			imap.addMail(pressButton(raw, 'Approve') + 'Gladly');
			imap.addMail(replyTo(raw, 'Yes, if it is cheap', { From: 'ben@example.test' }));
		} else imap.addMail(replyTo(raw, 'Yes'));
	};
	const to = 'anna@example.test, ben@example.test, cleo@example.test';
	const json = { to, cc: 'dan@example.test', subject: 'Refund?', message: 'May we?' };

	const [result] = (await finished(await workflow.start([{ json }]))).json();

	expect(result.outcome).toBe('approved');
	expect(
		result.replies.map(({ from, answer, decision }: any) => [from[0], answer, decision]),
	).toEqual([
		['a', 'Gladly', 'approved'],
		['b', 'Yes, if it is cheap', ''],
		['b', 'Yes', 'approved'],
		['c', 'Yes', 'approved'],
	]);
	expect(['anna', 'ben', 'cleo', 'dan'].map((name) => sentTo(name).length)).toEqual([1, 2, 2, 1]);
	expect(parsed(sentTo('ben')[1])).toMatchObject({
		kind: 'autoReply',
		detail: { text: expect.stringMatching(/^Your reply could not be read.*May we\?.*Approve/s) },
	});
});

test('where all must approve, an address that the server refuses is a bounce', async () => {
	const { ask, smtp } = await startDesk(n8n);
	smtp.script.onRecipient = (to) => (to.startsWith('ben') ? '550 5.1.1 Unknown' : '');
	const json = { ...people('anna')[0].json, to: 'anna@example.test, ben@example.test' };
	const node = ask({
		responseType: 'approval',
		approvers: 'all',
		options: { skipUnsendable: true },
	});
	expect((await n8n.run([node], [{ json }])).json('Ask', 1)).toMatchObject([
		{ outcome: 'bounced' },
	]);
});

test("a Test Recipient's answer says so", async () => {
	const { ask, imap, smtp, finished } = await startDesk(n8n);
	smtp.script.onMail = ({ raw }) => void imap.addMail(replyTo(raw, 'Yes'));
	const options = { testRecipient: 'me@example.test' };
	const workflow = await n8n.createWorkflow([ask({ responseType: 'approval', options })]);

	const run = await finished(await workflow.start(people('anna')));

	const warnings = [expect.stringContaining('Test Recipient')];
	expect([run.json(), run.hints()]).toMatchObject([
		[{ approved: true, request: { warnings } }],
		warnings,
	]);
});

test('a request that may or may not have gone is waited for', async () => {
	const { ask, imap, smtp, finished } = await startDesk(n8n);
	smtp.script.onMail = ({ raw }) => (imap.addMail(pressButton(raw, 'Approve')), 'drop');
	const workflow = await n8n.createWorkflow([ask({ responseType: 'approval' })]);

	expect((await finished(await workflow.start(people('anna')))).json()).toMatchObject([
		{
			approved: true,
			request: { status: 'unknown', warnings: [expect.stringContaining('may not')] },
		},
	]);
});

test('under one key, a changed file is asked anew, and an unchanged one has its answer', async () => {
	const { ask, imap, smtp, finished } = await startDesk(n8n);
	smtp.script.onMail = ({ raw }) =>
		void imap.addMail(pressButton(raw, smtp.mails.length > 0 ? 'Decline' : 'Approve'));
	const parameters = { to: 'anna@example.test', subject: 'Sign?', attachments: 'data' };
	const workflow = await n8n.createWorkflow([
		ask({ ...parameters, responseType: 'approval', options: { idempotencyKey: 'contract' } }),
	]);
	const outcomeWith = async (text: string) => {
		const item = { json: {}, binary: { data: binary(text, 'terms.txt', 'text/plain') } };
		return (await finished(await workflow.start([item]))).json()[0].outcome;
	};
	const outcomes = [
		await outcomeWith('100 EUR'),
		await outcomeWith('900 EUR'),
		await outcomeWith('100 EUR'),
	];
	expect([outcomes, smtp.mails.length]).toEqual([['approved', 'declined', 'approved'], 2]);
});

test('an approval goes although a question has used its key', async () => {
	const { ask, imap, smtp, finished } = await startDesk(n8n);
	smtp.script.onMail = ({ raw }) => void imap.addMail(replyTo(raw, 'Yes'));
	const question = {
		to: 'anna@example.test',
		subject: 'Pay?',
		responseType: 'reply',
		options: { idempotencyKey: 'order' },
	};
	const workflow = await n8n.createWorkflow([ask(question)]);
	const outcome = async () =>
		(await finished(await workflow.start([{ json: {} }]))).json()[0].outcome;
	expect(await outcome()).toBe('replied');

	await workflow.edit(({ nodes }) => void (nodes.at(-1).parameters.responseType = 'approval'));
	expect([await outcome(), smtp.mails.length]).toEqual(['approved', 2]);
});

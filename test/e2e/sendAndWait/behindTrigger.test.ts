import { flagAgain } from '../../support/imapServer';
import { type NodeSpec, sharedN8n } from '../../support/n8n';
import { emailOf, pressButton, replyTo } from '../../support/replyTo';
import { waitFor } from '../../support/waitFor';
import { useDesk } from './desk';

let n8n: Awaited<ReturnType<typeof sharedN8n>>;
beforeAll(async () => void (n8n = await sharedN8n()));
afterAll(() => n8n?.close());
const startDesk = useDesk();

const QUESTION = {
	responseType: 'approval',
	to: 'anna@example.test',
	subject: 'Refund?',
	message: '={{ $json.subject }}',
};
const order = (Subject: string) => emailOf({ From: 'ben@example.test', Subject }, 'Broken');
const trigger = (credentials: NodeSpec['credentials'], parameters = {}): NodeSpec => ({
	type: 'mailroomTrigger',
	name: 'Trigger',
	credentials: credentials!.slice(1),
	parameters,
});

test.each(['its workflow', 'its caller'])(
	"a wait's emails do not start the trigger of %s",
	async (whose) => {
		const { ask, credentials, imap, smtp, emailTo } = await startDesk(n8n);
		let asking = ask(QUESTION);
		if (whose === 'its caller') {
			const start = {
				type: 'executeWorkflowTrigger',
				typeVersion: 1.1,
				parameters: { inputSource: 'passthrough' },
			};
			const child = await n8n.createWorkflow([start, asking]);
			await child.publish();
			asking = { type: 'executeWorkflow', parameters: { workflowId: child.id } };
		}
		const workflow = await n8n.createWorkflow([
			trigger(credentials, { afterSuccess: 'move', moveTo: 'Done' }),
			asking,
		]);
		await workflow.publish();
		imap.addMail(order('Order 7'));
		const request = await emailTo('anna');
		for (const email of [request, replyTo(request, 'How much?')]) imap.addMail(email);
		imap.addMail(replyTo(await emailTo('anna', 1), 'Yes'));
		const [first] = await workflow.waitForExecutions(1, 'success');

		imap.addMail(pressButton(request, 'Approve'));
		imap.addMail(replyTo(request, 'And another thing'));
		await emailTo('anna', 2);

		const [, second, ...more] = await workflow.executions();
		const { id } = await n8n.executions.ended(second.id);
		await waitFor(() => imap.folder('Done').mails.length === 1);
		await workflow.unpublish();
		expect(first.json()).toMatchObject([{ approved: true }]);
		expect((await n8n.executions.get(id)).json('Trigger')[0].message).toContain(
			'And another thing',
		);
		expect([more, smtp.mails.length]).toEqual([[], 3]);
		expect(imap.folder().mails).toHaveLength(5);
		await n8n.executions.stop(id);
	},
);

test('a reply that comes just after its execution was stopped starts the trigger', async () => {
	const { ask, credentials, imap, emailTo, asleep } = await startDesk(n8n);
	const workflow = await n8n.createWorkflow([
		trigger(credentials, { options: { maxAttempts: 1 } }),
		ask({ ...QUESTION, responseType: 'reply' }),
	]);
	await workflow.publish();
	imap.addMail(order('Order 8'));
	const request = await emailTo('anna');
	const [{ id }] = await workflow.executions();
	await asleep(id);
	await n8n.executions.stop(id);

	imap.addMail(replyTo(request, 'Still wanted'));
	await emailTo('anna', 1);

	await workflow.unpublish();
	const later = (await workflow.executions()).filter((one) => one.id !== id);
	const ended = await Promise.all(later.map((one) => n8n.executions.ended(one.id)));
	const waiting = ended.filter(({ status }) => status === 'waiting');
	expect(waiting.map((one) => one.json('Trigger')[0].message)).toEqual([
		expect.stringContaining('Still wanted'),
	]);
	await n8n.executions.stop(waiting[0].id);
});

test('a retry of the delivery has its answer, and a new flagging asks again', async () => {
	const { ask, credentials, imap, smtp } = await startDesk(n8n);
	smtp.script.onMail = ({ raw }) => void imap.addMail(pressButton(raw, 'Approve'));
	const jsonOutput =
		"={{ $('Trigger').item.json.attempt < 2 ? 'no JSON' : { approved: $json.approved } }}";
	const workflow = await n8n.createWorkflow([
		trigger(credentials, {
			event: 'flagAdded',
			startFrom: 'beginning',
			options: { retryDelay: 2, pollInterval: 1 },
		}),
		ask(QUESTION),
		{ type: 'set', typeVersion: 3.4, parameters: { mode: 'raw', jsonOutput } },
	]);
	imap.addMail(order('Order 7'), { flags: ['\\Flagged'] });
	await workflow.publish();
	await workflow.waitForExecutions(1, 'error', 90_000);
	imap.folder().remove(imap.folder().mails.slice(1));

	const [run] = await workflow.waitForExecutions(1, 'success');
	expect([run.json(), smtp.mails.length]).toEqual([[{ approved: true }], 1]);

	await flagAgain(imap);
	await workflow.waitForExecutions(2, 'success', 90_000);
	await workflow.unpublish();
	expect(smtp.mails).toHaveLength(2);
});

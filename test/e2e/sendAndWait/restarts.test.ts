import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

import { bounceOf } from '../../support/bounce';
import { type N8n, startN8n } from '../../support/n8n';
import { startModel } from '../../support/n8n/agent';
import { parsed, pressButton, replyTo } from '../../support/replyTo';
import { waitFor } from '../../support/waitFor';
import { people, useDesk } from './desk';

const AI = '@n8n/n8n-nodes-langchain';
const startDesk = useDesk();

describe.each([
	['regular mode', 0],
	['queue mode', 1],
])('%s', (_mode, workers) => {
	let n8n: N8n;
	beforeAll(async () => {
		n8n = await startN8n({ workers, env: { N8N_CUSTOM_EXTENSIONS: join(__dirname, 'inN8n') } });
	});
	afterAll(() => n8n?.close());

	/** The workers come last, when the execution `dueId` has been woken and is in their queue. */
	async function restart(dueId: string, whileDown: () => unknown) {
		await Promise.all([n8n.stop(), ...n8n.workers.map((worker) => worker.stop())]);
		await whileDown();
		await n8n.start();
		const isWoken = async () => (await n8n.executions.get(dueId)).status !== 'waiting';
		await waitFor(isWoken, { intervalMs: 200 });
		await Promise.all(n8n.workers.map((worker) => worker.start()));
		for (const { log } of n8n.workers) expect(log).not.toContain('Found unfinished executions');
	}

	/** An agent whose Refund tool needs approval, and whose model calls it for two orders. */
	async function startAgent(approval: object) {
		const call = (order: number): [string, object] => [
			'Refund',
			{ toolParameters: { order }, hitlParameters: {} },
		];
		const model = await startModel([call(1), call(2)]);
		const workflow = await n8n.createWorkflow([
			{
				type: `${AI}.agent`,
				name: 'Agent',
				typeVersion: 3.1,
				parameters: { promptType: 'define', text: 'Refund the orders' },
			},
			{
				type: `${AI}.lmChatOpenAi`,
				name: 'Model',
				credentials: [await n8n.createCredential('openAiApi', { apiKey: 'none', url: model.url })],
				after: [],
			},
			{ ...approval, type: 'mailroomSendHitlTool', after: [] },
			{
				type: 'cryptoTool',
				name: 'Refund',
				parameters: { action: 'hash', value: "={{ 'Order ' + $fromAI('order', '', 'number') }}" },
				after: [],
			},
		]);
		await workflow.edit(({ connections }) => {
			const to = (node: string, type: string) => ({ [type]: [[{ node, type, index: 0 }]] });
			connections.Model = to('Agent', 'ai_languageModel');
			connections.Ask = to('Agent', 'ai_tool');
			connections.Refund = to('Ask', 'ai_tool');
		});
		model.server.unref();
		return await workflow.start();
	}

	test('of three reminders to 30 customers none goes twice, and after an outage only the last', async () => {
		const { ask, imap, smtp, emailTo, sentTo, asleep, finished } = await startDesk(n8n);
		const at = (seconds: number) => seconds / 60;
		const values = [
			{ after: at(25), text: 'Second' },
			{ after: at(26), text: 'Last for {{ $json.to }}' },
		];
		values[1].text = `=${values[1].text}`;
		const options = { remindAfter: at(3), reminderText: 'First', laterReminders: { values } };
		const workflow = await n8n.createWorkflow([
			ask({ waitUnit: 'minutes', waitAmount: 10, options }),
		]);
		const names = Array.from({ length: 30 }, (_, n) => `c${n}`);
		const { id } = await asleep(await workflow.start(people(...names)));
		const allDue = setTimeout(26_000);
		await waitFor(() => smtp.mails.length === 60);
		await asleep(id);

		await Promise.all([n8n.stop(), ...n8n.workers.map((worker) => worker.stop())]);
		imap.addMail(replyTo(await emailTo('c0'), 'Paid'));
		imap.addMail(replyTo(await emailTo('c1', 1), 'Paid'));
		imap.addMail(bounceOf(parsed(await emailTo('c2', 1)).messageId, 'c2@example.test'));
		await allDue;
		await Promise.all([n8n.start(), ...n8n.workers.map((worker) => worker.start())]);
		for (const name of names.slice(3)) imap.addMail(replyTo(await emailTo(name, 2), 'Paid'));

		const run = await finished(id);
		expect([run.json('Ask', 0).length, run.json('Ask', 1)]).toMatchObject([
			29,
			[{ outcome: 'bounced' }],
		]);
		for (const [n, name] of names.entries()) {
			const [request, ...reminders] = sentTo(name).map(parsed);
			const notes = reminders.map(({ detail }) => detail!.text.split('\n')[0]);
			expect(notes).toEqual(n < 3 ? ['First'] : ['First', `Last for ${name}@example.test`]);
			for (const { subject, references } of reminders) {
				expect([subject, references]).toEqual([
					`Re: ${request.subject}`,
					expect.arrayContaining([request.messageId]),
				]);
			}
		}
	});

	test('a restart loses no wait, and ended executions leave no wait behind', async () => {
		const { ask, imap, smtp, emailTo, asleep, finished } = await startDesk(n8n);
		const workflow = await n8n.createWorkflow([
			{ type: 'webhook', typeVersion: 2, webhookId: 'ask', parameters: { path: 'ask' } },
			ask({
				to: '={{ $json.query.name }}@example.test',
				subject: 'Refund?',
				message: 'May we?',
			}),
		]);
		await workflow.publish();
		// MAILROOM_WAITS=200 runs this at full size.
		const names = Array.from(
			{ length: Number(process.env.MAILROOM_WAITS ?? 12) },
			(_, n) => `r${n}`,
		);
		for (const name of names) await fetch(`${n8n.url}/webhook/ask?name=${name}`);
		await workflow.waitForExecutions(names.length, 'waiting');
		const answer = async (name: string, folder?: string) =>
			imap.addMail(replyTo(await emailTo(name), name), { folder });
		await answer(names[0]);
		await workflow.waitForExecutions(1, 'success');

		const agent = await startAgent(ask({ to: 'boss@example.test' }));
		const manual = await n8n.createWorkflow([ask()]);
		const [stopped, deleted] = [await manual.start(people('gone')), await manual.start()];
		await Promise.all([agent, stopped, deleted].map(asleep));
		// Its time runs out while n8n is down.
		const brief = await n8n.createWorkflow([ask({ waitUnit: 'minutes', waitAmount: 0.2 })]);
		const silent = await asleep(await brief.start(people('silent')));
		const pastDeadline = setTimeout(12_000);

		await restart(silent.id, async () => {
			await answer(names[1]);
			await answer(names[2], 'Done');
			imap.addMail(pressButton(await emailTo('boss'), 'Approve'));
			imap.connections = 0;
			await pastDeadline;
		});

		await n8n.executions.stop(stopped);
		await n8n.executions.delete(deleted);
		await workflow.waitForExecutions(3, 'success');
		for (const name of names.slice(3)) await answer(name);
		const runs = await workflow.waitForExecutions(names.length, 'success');
		const answers = runs.flatMap((run) => run.json('Ask').map(({ answer }) => answer));
		expect(answers.sort()).toEqual(names.toSorted());
		expect((await finished(silent.id)).json('Ask', 1)).toMatchObject([{ outcome: 'timeout' }]);
		// The watcher's, and the one with which the agent's second call checks the mailbox.
		expect(imap.connections).toBeLessThanOrEqual(2);

		imap.addMail(replyTo(await emailTo('boss', 1), 'Not before Friday'));
		const agentRun = await finished(agent);
		const [approved, refused] = JSON.parse(agentRun.json('Agent')[0].output);
		expect([approved, refused]).toEqual([
			expect.stringMatching(/"data":"[0-9a-f]{32,}"/),
			expect.stringContaining('Not before Friday'),
		]);
		expect(parsed(await emailTo('boss', 1))).toMatchObject({
			subject: expect.stringMatching(/^Approval needed/),
			detail: { text: expect.stringMatching(/Refund.*"order": 2/s) },
		});
		expect(agentRun.runs('Refund')).toHaveLength(1);
		expect(agentRun.runs('Ask')).toHaveLength(2);
		expect(smtp.mails).toHaveLength(names.length + 5);

		const counting = await n8n.createWorkflow([{ type: 'CUSTOM.countWaitRows' }]);
		await waitFor(async () => (await counting.run()).json()[0].rows === 0, { intervalMs: 2000 });
	});
});

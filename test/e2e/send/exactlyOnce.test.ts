import { setTimeout } from 'node:timers/promises';

import type { SmtpServer } from '../../support/smtpServer';
import { sql } from '../../support/n8n/sql';
import { waitFor } from '../../support/waitFor';
import { addresses, rows, useN8n } from './setup';

const lab = useN8n({});
const retry = { retryOnFail: true, maxTries: 3, waitBetweenTries: 10 };
const keyed = { options: { idempotencyKey: '={{ $json.subject }}' } };
const many = Array.from({ length: 60 }, (_, n) => `r${n}`);

/** Refuses each address that starts with `bad`, so many times. */
function refusing(times: number) {
	const seen = new Map<string, number>();
	return (to: string) => {
		seen.set(to, (seen.get(to) ?? 0) + 1);
		return to.startsWith('bad') && seen.get(to)! <= times ? '550 5.1.1 Unknown' : '';
	};
}

const messageIds = ({ mails }: SmtpServer) =>
	mails.map(({ raw }) => /^Message-ID:\s+(.*)/m.exec(String(raw))![1]);

test('Retry On Fail gives a, b, c and d one copy each, around a bad row', async () => {
	const { server, send } = await lab.smtp({ onRecipient: refusing(Infinity) });

	const { error } = await lab.n8n.run([send({}, retry)], rows('a', 'b', 'bad', 'c', 'd'));

	expect(server.recipients()).toEqual(addresses('a', 'b', 'c', 'd'));
	expect(error.description).toContain('Sent: items 0-1, 3-4. Failed: item 2.');
});

test.each(['stopWorkflow', 'continueRegularOutput', 'continueErrorOutput'] as const)(
	'Retry On Fail in a loop goes down to single recipients, with %s',
	async (onError) => {
		const { server, send } = await lab.smtp({ onRecipient: refusing(1) });
		const items = [1, 2].flatMap((n) => [
			{ json: { to: addresses(`a${n}`, `bad${n}`) } },
			...rows(`c${n}`),
		]);
		const loop = {
			type: 'splitInBatches',
			typeVersion: 3,
			parameters: { batchSize: 2 },
			after: ['Start', 'mailroomSend'],
		};
		const node = send(
			{ options: { connections: 1 } },
			{ ...retry, onError, after: [['splitInBatches', 1]] },
		);

		const run = await lab.n8n.run([loop, node], items);

		expect(server.recipients()).toEqual(addresses('a1', 'bad1', 'c1', 'a2', 'bad2', 'c2'));
		const results = run.json('mailroomSend');
		expect(results.map(({ status }) => status)).toEqual(['sent', 'sent', 'sent', 'sent']);
		const idOf = (name: string) =>
			messageIds(server)[server.mails.findIndex(({ to }) => to[0].startsWith(name))];
		expect(results.map(({ messageId }) => messageId)).toEqual(['a1', 'c1', 'a2', 'c2'].map(idOf));
		expect(['bad1', 'bad2'].map(idOf)).toEqual(['a1', 'a2'].map(idOf));
		expect(new Set(messageIds(server)).size).toBe(4);
	},
);

test('manual retries in a loop send only what has not gone, even from the same execution twice', async () => {
	const { server, send } = await lab.smtp({ onRecipient: refusing(2) });
	const loop = {
		type: 'splitInBatches',
		typeVersion: 3,
		parameters: { batchSize: 2 },
		after: ['Start', 'mailroomSend'],
	};
	const items = [...rows('a', 'b'), { json: { to: addresses('c', 'bad') } }, ...rows('d', 'e')];

	const first = await lab.n8n.run([loop, send({}, { after: [['splitInBatches', 1]] })], items);
	expect(server.recipients()).toEqual(addresses('a', 'b', 'c'));
	const second = await lab.n8n.executions.retry(first.id);
	expect(server.recipients()).toEqual(addresses('a', 'b', 'c', 'd'));
	const third = await lab.n8n.executions.retry(first.id);

	expect([first.status, second.status, third.status]).toEqual(['error', 'error', 'success']);
	expect(server.recipients()).toEqual(addresses('a', 'b', 'bad', 'c', 'd', 'e'));
	expect(new Set(messageIds(server)).size).toBe(5);
});

test('a link that breaks after the last byte is unknown, and no retry sends it again', async () => {
	const { server, send } = await lab.smtp({
		onMail: ({ to }) => (to[0].startsWith('b') ? 'drop' : ''),
	});

	const first = await lab.n8n.run([send({}, retry)], rows('a', 'b', 'c'));
	const second = await lab.n8n.executions.retry(first.id);

	expect(second.error.context).toMatchObject({
		code: 'DELIVERY_UNKNOWN',
		unknown: [1],
		sent: [0, 2],
	});
	expect(server.recipients()).toEqual(addresses('a', 'b', 'c'));
});

test('a daily quota stops the run, and a retry sends the rows that remain', async () => {
	const { server, send } = await lab.smtp();
	server.script.onMailFrom = () =>
		server.mails.length >= 2 ? '550 5.4.5 Daily user sending limit exceeded' : '';

	const first = await lab.n8n.run(
		[send({ options: { connections: 1, skipUnsendable: true } })],
		rows('a', 'b', 'c', 'd'),
	);
	server.script.onMailFrom = undefined;
	await lab.n8n.executions.retry(first.id);

	expect(first.error.context.code).toBe('QUOTA_EXCEEDED');
	expect(first.error.description).toContain('Sent: items 0-1. Not sent: items 2-3.');
	expect(server.recipients()).toEqual(addresses('a', 'b', 'c', 'd'));
});

test('cancelling the execution stops the sending', async () => {
	const { server, send } = await lab.smtp();
	const node = send({ options: { ratePerMinute: 30 } }, { name: 'Cancelled' });
	const id = await (await lab.n8n.createWorkflow([node])).start(rows(...many));
	await waitFor(() => server.mails.length > 0);

	await lab.n8n.executions.stop(id);

	const [, sent] = await waitFor(() =>
		/\[Cancelled\] 60 emails: (\d+) sent, \d+ not sent/.exec(lab.n8n.log),
	);
	// At this rate, a further email would have come by now.
	await setTimeout(2500);
	expect(server.mails).toHaveLength(Number(sent));
});

test('a merge with keys can be run again after kill -9', async () => {
	const { server, send } = await lab.smtp();
	const workflow = await lab.n8n.createWorkflow([send(keyed)]);
	let killed: Promise<void> | undefined;
	server.script.onMail = ({ to }) =>
		to[0] === 'r30@example.test' ? (killed = lab.n8n.kill()) : undefined;
	await workflow.start(rows(...many));
	await waitFor(() => killed !== undefined);
	await killed;
	await lab.n8n.start();

	const { error } = await workflow.run();

	const { code, unknown, sent, failures } = error.context;
	expect(code).toBe('DELIVERY_UNKNOWN');
	expect(unknown).toContain(30);
	expect(unknown.length).toBeLessThanOrEqual(3);
	expect(sent.length + unknown.length).toBe(60);
	expect(new Set(server.recipients()).size).toBe(server.mails.length);
	expect(server.recipients()).toEqual(
		expect.arrayContaining(addresses(...sent.map((n: number) => many[n]))),
	);
	expect(messageIds(server)).toContain(failures.find(({ item }: any) => item === 30).messageId);
});

test('in the editor, a merge without keys is not begun anew after kill -9', async () => {
	const { server, send } = await lab.smtp();
	const workflow = await lab.n8n.createWorkflow([send({ options: { connections: 1 } })]);
	let killed: Promise<void> | undefined;
	server.script.onMail = async ({ to }) => {
		if (to[0] !== 'r30@example.test' || killed) return;
		await waitFor(async () => {
			const query = `SELECT 1 FROM processed_data WHERE workflowId = '${workflow.id}' AND value LIKE '%isSent%'`;
			return (await sql(lab.n8n, query)).length === 30;
		});
		await (killed = lab.n8n.kill());
	};
	await workflow.start(rows(...many));
	await waitFor(() => killed !== undefined);
	await killed;
	await lab.n8n.start();

	const statuses = (await workflow.run()).json().map(({ status }) => status);

	expect(statuses).toEqual(many.map((_, at) => (at < 30 ? 'alreadySent' : 'sent')));
});

test.each([
	[['a', 'bad', 'c'], null],
	[['a', 'bad'], expect.any(Number)],
])(
	'in the editor, after a loop over %j has failed, the hold lasts until %p',
	async (names, heldUntil) => {
		const { server, send } = await lab.smtp({ onRecipient: refusing(1) });
		const workflow = await lab.n8n.createWorkflow([
			{ type: 'splitInBatches', typeVersion: 3, after: ['Start', 'mailroomSend'] },
			send({}, { after: [['splitInBatches', 1]] }),
		]);

		await workflow.run(rows(...names));
		await workflow.run();

		const query = `SELECT value FROM processed_data WHERE workflowId = '${workflow.id}' AND context LIKE 'mailroom:hold1%'`;
		expect(JSON.parse((await sql(lab.n8n, query))[0].value)).toMatchObject({ heldUntil });
		expect(server.recipients()).toEqual(addresses(...names));
	},
);

test('a database that fails during the claims sends nothing, and leaves no key unknown', async () => {
	const { server, send } = await lab.smtp();
	const workflow = await lab.n8n.createWorkflow([send(keyed)]);
	await sql(
		lab.n8n,
		`CREATE TRIGGER outage BEFORE INSERT ON processed_data
		WHEN NEW.workflowId = '${workflow.id}' AND NEW.context GLOB 'mailroom:keys2/[0-9]*'
		BEGIN SELECT RAISE(ABORT, 'disk I/O error'); END`,
	);
	const { error } = await workflow.run(rows('a', 'b'));
	await sql(lab.n8n, 'DROP TRIGGER outage');
	expect([error.message, server.mails]).toEqual([expect.stringContaining('disk I/O error'), []]);

	expect((await workflow.run()).json()).toMatchObject([{ status: 'sent' }, { status: 'sent' }]);
	expect(server.recipients()).toEqual(addresses('a', 'b'));
});

test('a key with a missing field stops the node, and one with an optional part does not', async () => {
	const { server, send } = await lab.smtp();
	const items = rows('a', 'b').map(({ json }) => ({ json: { ...json, to: 'a@example.test' } }));
	const run = (idempotencyKey: string) =>
		lab.n8n.run([send({ options: { idempotencyKey, connections: 1 } })], items);

	for (const key of ['=invoice-{{ $json.typo }}', '={{ $json.to }}/{{ $json.typo }}']) {
		expect((await run(key)).error.message).toContain(`'Idempotency Key' uses the field "typo"`);
	}
	expect(server.mails).toEqual([]);

	expect((await run("={{ $json.message }}/{{ $json.copy ?? '' }}")).json()).toMatchObject([
		{ status: 'sent' },
		{ status: 'alreadySent', warnings: [expect.stringContaining('Item 0 has the same')] },
	]);
});

test("a sub-workflow's second, different reply to one email fails the execution", async () => {
	const { server, send } = await lab.smtp();
	const child = await lab.n8n.createWorkflow([
		{
			type: 'executeWorkflowTrigger',
			typeVersion: 1.1,
			parameters: { inputSource: 'passthrough' },
		},
		send({ operation: 'reply', message: '=Invoice {{ $json.number }} is booked' }),
	]);
	await child.publish();
	const email = { id: 'a1', messageId: '<1@b.test>', kind: 'message', from: 'ann@example.test' };

	const { error } = await lab.n8n.run(
		[
			{ type: 'splitInBatches', typeVersion: 3, after: ['Start', 'executeWorkflow'] },
			{
				type: 'executeWorkflow',
				parameters: { workflowId: child.id },
				after: [['splitInBatches', 1]],
			},
		],
		[1, 2].map((number) => ({ json: { ...email, attempt: 1, number } })),
	);

	expect(error.message).toContain('An earlier call of this sub-workflow');
	expect(server.mails).toHaveLength(1);
});

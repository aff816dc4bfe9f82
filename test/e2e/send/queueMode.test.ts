import { waitFor } from '../../support/waitFor';
import { addresses, rows, useN8n } from './setup';

const lab = useN8n({ workers: 2 });

test('executions that race, within a worker and across two, send each key once', async () => {
	// Nothing goes until both workers have begun, so that they do race.
	const bothBegan = () => lab.n8n.workers.every(({ log }) => log.includes('C: EHLO'));
	const { server, send } = await lab.smtp({ onAuth: async () => void (await waitFor(bothBegan)) });
	const workflow = await lab.n8n.createWorkflow([
		{
			type: 'webhook',
			typeVersion: 2,
			webhookId: 'race',
			parameters: { path: 'race', httpMethod: 'POST' },
		},
		{ type: 'splitOut', parameters: { fieldToSplitOut: 'body' } },
		send({ options: { idempotencyKey: '={{ $json.subject }}', trace: true } }),
	]);
	await workflow.publish();
	const names = Array.from({ length: 100 }, (_, n) => `r${n}`);
	const body = JSON.stringify(rows(...names).map(({ json }) => json));
	const request = { method: 'POST', body, headers: { 'content-type': 'application/json' } };

	let started = 0;
	await waitFor(
		async () => {
			await fetch(`${lab.n8n.url}/webhook/race`, request);
			return ++started >= 4 && bothBegan();
		},
		{ intervalMs: 500 },
	);

	const runs = await workflow.waitForExecutions(started);
	const statuses = runs.flatMap((run) => run.json().map(({ status }) => status));
	expect(server.recipients()).toEqual(addresses(...names));
	expect(statuses.sort()).toEqual([
		...Array(100 * (started - 1)).fill('alreadySent'),
		...Array(100).fill('sent'),
	]);
});

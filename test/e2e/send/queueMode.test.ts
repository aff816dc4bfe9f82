import { addresses, rows, useN8n } from './setUp';

const lab = useN8n({ workers: 2 });

test('executions that race, within a worker and across two, send each key once', async () => {
	const { server, send } = await lab.smtp();
	const workflow = await lab.n8n.createWorkflow([
		{
			type: 'webhook',
			typeVersion: 2,
			webhookId: 'race',
			parameters: { path: 'race', httpMethod: 'POST' },
		},
		{ type: 'splitOut', parameters: { fieldToSplitOut: 'body' } },
		send({ options: { idempotencyKey: '={{ $json.subject }}' } }),
	]);
	await workflow.publish();
	const names = Array.from({ length: 100 }, (_, n) => `r${n}`);
	const body = JSON.stringify(rows(...names).map(({ json }) => json));
	const request = { method: 'POST', body, headers: { 'content-type': 'application/json' } };
	const hasSent = ({ log }: { log: string }) => log.includes('100 emails:');

	await Promise.all(Array.from({ length: 6 }, () => fetch(`${lab.n8n.url}/webhook/race`, request)));

	const runs = await workflow.waitForExecutions(6);
	const statuses = runs.flatMap((run) => run.json().map(({ status }) => status));
	expect(server.recipients()).toEqual(addresses(...names));
	expect(statuses.sort()).toEqual([...Array(500).fill('alreadySent'), ...Array(100).fill('sent')]);
	expect(lab.n8n.workers.some(hasSent)).toBe(true);
});

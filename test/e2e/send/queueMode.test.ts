import { simpleParser } from 'mailparser';
import readXlsxFile from 'read-excel-file/node';

import { waitFor } from '../../support/waitFor';
import { addresses, rows, useN8n } from './setup';

const lab = useN8n({ workers: 2 });

const itemsPostedTo = (path: string) => [
	{ type: 'webhook', typeVersion: 2, webhookId: path, parameters: { path, httpMethod: 'POST' } },
	{ type: 'splitOut', parameters: { fieldToSplitOut: 'body' } },
];

test('executions that race, within a worker and across two, send each key once', async () => {
	// Nothing goes until both workers have begun, so that they do race.
	const bothBegan = () => lab.n8n.workers.every(({ log }) => log.includes('C: EHLO'));
	const { server, send } = await lab.smtp({ onAuth: async () => void (await waitFor(bothBegan)) });
	const workflow = await lab.n8n.createWorkflow([
		...itemsPostedTo('race'),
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

test('a worker sends each manager a report with its .xlsx', async () => {
	const { server, send } = await lab.smtp();
	const workflow = await lab.n8n.createWorkflow([
		...itemsPostedTo('report'),
		send({
			operation: 'sendReport',
			to: '={{ $json.manager }}',
			subject: '{count} rows',
			options: { totals: 'hours' },
		}),
	]);
	await workflow.publish();
	const managers = addresses('a', 'b');
	const items = Array.from({ length: 6000 }, (_, n) => ({ manager: managers[n % 2], hours: 0.1 }));
	const headers = { 'content-type': 'application/json' };
	const request = { method: 'POST', body: JSON.stringify(items), headers };
	await waitFor(async () => (await fetch(`${lab.n8n.url}/webhook/report`, request)).ok);

	const [run] = await workflow.waitForExecutions(1);
	expect(run.json()).toMatchObject(managers.map((to) => ({ status: 'sent', to, rows: 3000 })));
	expect(server.recipients()).toEqual(managers);
	for (const { raw, to } of server.mails) {
		const { text, attachments } = await simpleParser(raw);
		expect(text).toMatch(/Total +300\.0/);
		const [{ data }] = await readXlsxFile(attachments[0].content);
		expect(data.slice(1)).toEqual(Array(3000).fill([to[0], 0.1]));
	}
});

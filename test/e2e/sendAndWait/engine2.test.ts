import { freePort } from '../../support/freePort';
import { startN8n } from '../../support/n8n';
import { sql } from '../../support/n8n/sql';
import { replyTo } from '../../support/replyTo';
import { startPostgres } from '../../support/services/postgres';
import { waitFor } from '../../support/waitFor';
import { people, useDesk } from './desk';

const startDesk = useDesk();

test('Engine 2.0 is refused before sending, and its old rows stop no other wait', async () => {
	const postgres = await startPostgres();
	const n8n = await startN8n({
		env: {
			N8N_ENABLED_MODULES: 'engine-v2',
			N8N_ENGINE_DATABASE_URL: `postgresql://postgres@127.0.0.1:${postgres.connection.port}/postgres`,
			N8N_ENGINE_HOST: '127.0.0.1',
			N8N_ENGINE_PORT: String(await freePort()),
			N8N_ENGINE_CONTROL_PLANE_HOST: '127.0.0.1',
			N8N_ENGINE_CONTROL_PLANE_PORT: String(await freePort()),
		},
	});
	try {
		const { ask, imap, smtp, emailTo, asleep, finished } = await startDesk(n8n);
		const question = { to: 'ben@example.test', subject: 'Refund?', message: 'May we?' };
		const onEngine2 = await n8n.createWorkflow([ask(question)], { engineType: 'v2' });
		const refused = await onEngine2.run();
		expect([refused.status, JSON.stringify(refused.data)]).toEqual([
			'error',
			expect.stringContaining('Engine 2.0'),
		]);
		const waitRows = () =>
			sql(n8n, "SELECT context FROM processed_data WHERE context LIKE '%:wait_/open/%'");
		expect([smtp.mails, await waitRows()]).toEqual([[], []]);

		// The row that 0.3.0 left for such an execution, and one that is no JSON.
		const left = {
			id: `${refused.id}.0`,
			executionId: refused.id,
			isApproval: false,
			requests: [],
			since: 1,
			deadline: 2,
		};
		await sql(n8n, 'INSERT INTO processed_data (workflowId, context, value) VALUES (?, ?, ?)', [
			[onEngine2.id, `mailroom:wait1/open/${left.id} node`, JSON.stringify(left)],
			[onEngine2.id, 'mailroom:wait2/open/broken node', '{'],
		]);
		const { id } = await asleep(await (await n8n.createWorkflow([ask()])).start(people('anna')));
		imap.addMail(replyTo(await emailTo('anna'), 'Fine'));
		expect((await finished(id)).json()).toMatchObject([{ answer: 'Fine' }]);
		await waitFor(async () => (await waitRows()).length === 1, { intervalMs: 2000 });
	} finally {
		await n8n.close();
		await postgres.close();
	}
});

import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import type { DovecotUser } from '../../support/dovecot';
import type { N8n, NodeSpec } from '../../support/n8n';
import type { Lab, Protocol } from '../Lab';
import { MeasuredN8n } from '../MeasuredN8n';
import type { Contender } from '../row';
import { generateMails, type Workload } from '../workloads/mails';
import { mailroomNode } from './actions';

type Trigger = (lab: Lab, n8n: N8n, user: DovecotUser) => Promise<NodeSpec>;
type Measure = Contender['measure'];

export function ourTrigger(
	protocol: Protocol,
	roundTripMs: number,
	options = {},
	more = {},
): Trigger {
	return async (lab, n8n, user) => ({
		type: 'mailroomTrigger',
		credentials: [await lab.credential(n8n, user, protocol, roundTripMs)],
		parameters: { authentication: protocol, startFrom: 'beginning', options, ...more },
	});
}

/** With attachments. Like ours, it leaves the mail as it is unless told otherwise. */
export function builtInTrigger(
	format: 'simple' | 'resolved',
	roundTripMs: number,
	postProcessAction = 'nothing',
): Trigger {
	return async (lab, n8n, user) => {
		const { host, port, password } = await lab.account(user, 'imap', roundTripMs);
		const data = { host, port, user: user.address, password, allowUnauthorizedCerts: true };
		return {
			type: 'emailReadImap',
			typeVersion: 2.2,
			credentials: [await n8n.createCredential('imap', { ...data, secure: true })],
			parameters: { format, downloadAttachments: true, postProcessAction },
		};
	};
}

/** From publishing until the last execution is stored. */
export async function timePublished(host: MeasuredN8n, nodes: NodeSpec[], items: number) {
	const workflow = await host.n8n.createWorkflow(nodes);
	const { begunAt, executions, usage } = await host.observe(workflow, items, () =>
		workflow.publish(),
	);
	const end = Math.max(...executions.map(({ storedAt }) => storedAt));
	return { seconds: (end - begunAt) / 1000, ...usage };
}

export function drain(workload: Workload, trigger: Trigger): Measure {
	return async (lab, size) => {
		const host = await lab.host();
		const user = await lab.sharedMailbox(workload, size);
		return timePublished(host, [await trigger(lab, host.n8n, user)], size);
	};
}

/** As `drain`, for a trigger that changes its mailbox and so needs a new one each time. */
export function drainOwn(workload: Workload, trigger: Trigger): Measure {
	return async (lab, size) => {
		const host = await lab.host();
		const user = await lab.newMailbox(workload, size);
		await user.createFolder('Done');
		return timePublished(host, [await trigger(lab, host.n8n, user)], size);
	};
}

export const emptyExecutions: Measure = async (lab, count) =>
	timePublished(await lab.host(), [{ type: 'CUSTOM.emptyTrigger', parameters: { count } }], count);

/** The items that Mailroom makes of the workload, from a trigger that has them ready. */
export function readyItems(workload: Workload, batchSize: number): Measure {
	return async (lab, size) => {
		const host = await lab.host();
		const user = await lab.sharedMailbox(workload, size);
		const run = await host.n8n.run([await mailroomNode(lab, user, 'imap', 0, { returnAll: true })]);
		const itemsFile = join(host.n8n.filesFolder, 'items.json');
		await writeFile(itemsFile, JSON.stringify(run.items()));
		const parameters = { itemsFile, batchSize };
		return timePublished(host, [{ type: 'CUSTOM.readyTrigger', parameters }], size);
	};
}

/** In an n8n of its own in queue mode. Memory and blocks are those of its main process. */
export function drainWithWorkers(workers: number, trigger: Trigger, slowStep: NodeSpec): Measure {
	return async (lab, size) => {
		const user = await lab.sharedMailbox('mix', size);
		const host = await MeasuredN8n.start({ workers });
		try {
			return await timePublished(host, [await trigger(lab, host.n8n, user), slowStep], size);
		} finally {
			await host.n8n.close();
		}
	};
}

/** The 95th percentile of the time from delivery to the start of the mail's execution. */
export function latency(trigger: Trigger): Measure {
	return async (lab, size) => {
		const host = await lab.host();
		const user = await lab.newMailbox('small', 0);
		const workflow = await host.n8n.createWorkflow([await trigger(lab, host.n8n, user)]);
		const deliveredAt: number[] = [];
		const { executions, usage } = await host.observe(workflow, size, async () => {
			await workflow.publish();
			for (const mail of generateMails('small', size, lab.seed)) {
				await sleep(1000);
				deliveredAt.push(Date.now());
				await user.deliver(mail);
			}
		});
		const delays = executions
			.flatMap(({ items, startedAt }) => Array<number>(items).fill(startedAt))
			.sort((a, b) => a - b)
			.map((startedAt, index) => startedAt - deliveredAt[index]);
		return { seconds: p95Seconds(delays), ...usage };
	};
}

/** The same until the server tells a bare IMAP client in IDLE, which no trigger can beat. */
export const serversNotice: Measure = async (lab, size) => {
	const user = await lab.newMailbox('small', 0);
	const delays: number[] = [];
	await user.imap(async (client) => {
		await client.mailboxOpen('INBOX');
		client.idle().catch(() => {});
		for (const mail of generateMails('small', size, lab.seed)) {
			await sleep(500);
			const deliveredAt = Date.now();
			await Promise.all([once(client, 'exists'), user.deliver(mail)]);
			delays.push(Date.now() - deliveredAt);
		}
	});
	return { seconds: p95Seconds(delays) };
};

function p95Seconds(delaysMs: number[]) {
	return delaysMs.toSorted((a, b) => a - b)[Math.ceil(delaysMs.length * 0.95) - 1] / 1000;
}

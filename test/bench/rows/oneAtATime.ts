import type { NodeSpec } from '../../support/n8n';
import type { Lab } from '../Lab';
import { mailroomNode } from '../measure/actions';
import { builtInSender, ourSender, type Sender, sending } from '../measure/sending';
import { ourTrigger, timePublished } from '../measure/triggers';
import { atMost, type Contender, type Row, timesAsFast } from '../row';
import { generateRows } from '../workloads/rows';

type Measure = Contender['measure'];

const ROUND_TRIP_MS = 20;

/** Times a whole execution whose input is a mail merge. */
async function timeExecution(lab: Lab, nodes: NodeSpec[], size: number) {
	const host = await lab.host();
	const workflow = await host.n8n.createWorkflow(nodes);
	const { executions, usage } = await sending(lab, size, () =>
		host.observe(workflow, size, () => workflow.start(generateRows(size, lab.seed))),
	);
	return { seconds: (executions[0].storedAt - executions[0].startedAt) / 1000, ...usage };
}

function inLoop(sender: Sender): Measure {
	return async (lab, size) => {
		const loop = { type: 'splitInBatches', typeVersion: 3, name: 'Loop', after: ['Start', 'Send'] };
		const send: NodeSpec = { ...(await sender(lab)), name: 'Send', after: [['Loop', 1]] };
		return timeExecution(lab, [loop, send, { type: 'noOp', after: ['Loop'] }], size);
	};
}

function inSubWorkflow(sender: Sender): Measure {
	return async (lab, size) => {
		const { n8n } = await lab.host();
		const child = await n8n.createWorkflow([{ type: 'executeWorkflowTrigger' }, await sender(lab)]);
		await child.publish();
		const parameters = { workflowId: child.id, mode: 'each' };
		return timeExecution(lab, [{ type: 'executeWorkflow', parameters }], size);
	};
}

/** Each request is answered when its email has gone, and the next follows. */
function behindWebhook(sender: Sender): Measure {
	return async (lab, size) => {
		const host = await lab.host();
		const path = crypto.randomUUID();
		const workflow = await host.n8n.createWorkflow([
			{
				type: 'webhook',
				typeVersion: 2,
				webhookId: path,
				parameters: { path, httpMethod: 'POST', responseMode: 'lastNode' },
			},
			{
				type: 'set',
				typeVersion: 3.4,
				parameters: { mode: 'raw', jsonOutput: '={{ $json.body }}' },
			},
			await sender(lab),
		]);
		await workflow.publish();
		const { begunAt, executions, usage } = await sending(lab, size, () =>
			host.observe(workflow, size, async () => {
				for (const { json } of generateRows(size, lab.seed)) {
					const request = { method: 'POST', body: JSON.stringify(json) };
					await (await host.n8n.rest.fetch(`/webhook/${path}`, request)).text();
				}
			}),
		);
		return { seconds: (executions.at(-1)!.storedAt - begunAt) / 1000, ...usage };
	};
}

const replyAndMove: Measure = async (lab, size) => {
	const host = await lab.host();
	const user = await lab.newMailbox('small', size);
	await user.createFolder('Done');
	const reply = { operation: 'reply', from: 'inbox@example.com', message: 'Thank you.' };
	const move = { operation: 'move', moveTo: { __rl: true, mode: 'path', value: 'Done' } };
	const nodes = [
		await ourTrigger('imap', ROUND_TRIP_MS)(lab, host.n8n, user),
		await ourSender(ROUND_TRIP_MS, reply)(lab),
		await mailroomNode(lab, user, 'imap', ROUND_TRIP_MS, move),
	];
	const before = lab.connections();
	const measurement = await sending(lab, size, () => timePublished(host, nodes, size));
	return { ...measurement, signIns: lab.connections() - before };
};

function oneEachRun(name: string, place: string, run: (sender: Sender) => Measure): Row {
	return {
		name: `each-${name}`,
		title: `Send # mails, one in each run of ${place}, ${ROUND_TRIP_MS} ms`,
		size: 50,
		contenders: [
			{ name: 'Mailroom Send', measure: run(ourSender(ROUND_TRIP_MS)) },
			{ name: 'built-in', peer: true, measure: run(builtInSender(ROUND_TRIP_MS)) },
		],
		targets: [timesAsFast(4, 'Mailroom Send', 'built-in')],
	};
}

export const oneAtATimeRows: Row[] = [
	oneEachRun('loop', 'a loop', inLoop),
	oneEachRun('sub-workflow', 'a sub-workflow', inSubWorkflow),
	oneEachRun('webhook', 'a webhook', behindWebhook),
	{
		name: 'each-reply-move',
		title: `Trigger, Reply and Move on # mails with default options, ${ROUND_TRIP_MS} ms`,
		size: 200,
		contenders: [{ name: 'Mailroom', measure: replyAndMove }],
		targets: [atMost(32, 'seconds', 'Mailroom'), atMost(6, 'signIns', 'Mailroom')],
	},
];

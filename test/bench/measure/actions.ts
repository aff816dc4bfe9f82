import type { DovecotUser } from '../../support/dovecot';
import type { InputItem, NodeSpec } from '../../support/n8n';
import type { Lab, Protocol } from '../Lab';

/** Runs the nodes as the editor does, and times the last, which must put out `outputs` items. */
export async function timeLastNode(
	lab: Lab,
	nodes: NodeSpec[],
	outputs: number,
	items?: InputItem[],
) {
	const host = await lab.host();
	const named = nodes.map((node, index) => ({ ...node, name: `Node ${index}` }));
	const workflow = await host.n8n.createWorkflow(named);
	const { executions, usage } = await host.observe(workflow, outputs, () => workflow.start(items));
	return { seconds: executions[0].lastNodeMs / 1000, ...usage };
}

export async function mailroomNode(
	lab: Lab,
	user: DovecotUser,
	protocol: Protocol,
	roundTripMs: number,
	parameters: object,
): Promise<NodeSpec> {
	const { n8n } = await lab.host();
	return {
		type: 'mailroom',
		credentials: [await lab.credential(n8n, user, protocol, roundTripMs)],
		parameters: { authentication: protocol, ...parameters },
	};
}

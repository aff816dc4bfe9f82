import type { InputItem, NodeSpec } from '../../support/n8n';
import type { Lab } from '../Lab';
import type { Contender } from '../row';
import { generateRows } from '../workloads/rows';
import { timeLastNode } from './actions';

export type Sender = (lab: Lab) => Promise<NodeSpec>;

export function ourSender(roundTripMs: number, parameters: object = {}): Sender {
	return async (lab) => {
		const { n8n } = await lab.host();
		const data = { ...lab.sink.credential, port: await lab.via(lab.sink.port, roundTripMs) };
		const credentials = [await n8n.createCredential('mailroomSmtpApi', data)];
		return { type: 'mailroomSend', credentials, parameters };
	};
}

export function builtInSender(roundTripMs: number): Sender {
	return async (lab) => {
		const { n8n } = await lab.host();
		const { host, user, password } = lab.sink.credential;
		const port = await lab.via(lab.sink.port, roundTripMs);
		return {
			type: 'emailSend',
			typeVersion: 2.1,
			credentials: [
				await n8n.createCredential('smtp', { host, port, user, password, secure: true }),
			],
			parameters: {
				fromEmail: '={{ $json.from }}',
				toEmail: '={{ $json.to }}',
				subject: '={{ $json.subject }}',
				emailFormat: 'text',
				text: '={{ $json.message }}',
				options: { allowUnauthorizedCerts: true, appendAttribution: false },
			},
		};
	};
}

/** Checks that `count` mails reach the sink while `measure` runs. */
export async function sending<T>(lab: Lab, count: number, measure: () => Promise<T>) {
	lab.sink.received = 0;
	const measurement = await measure();
	const arrived = lab.sink.received;
	if (arrived !== count) throw new Error(`${arrived} mails arrived, not ${count}`);
	return measurement;
}

export function timeSending(lab: Lab, nodes: NodeSpec[], count: number, items?: InputItem[]) {
	return sending(lab, count, () => timeLastNode(lab, nodes, count, items));
}

export function merge(sender: Sender, lines?: number): Contender['measure'] {
	return async (lab, size) =>
		timeSending(lab, [await sender(lab)], size, generateRows(size, lab.seed, lines));
}

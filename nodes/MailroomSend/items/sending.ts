import { hash } from 'node:crypto';
import type { IDataObject, IExecuteFunctions, INode } from 'n8n-workflow';

import type { SmtpAccount } from '../../mail/net/account';
import { readSmtpAccount } from '../../shared/account/readAccount';
import { readChoice, readNumber, readSwitch } from '../../shared/parameters/readValue';
import { Journal } from './Journal';

/** A parameter's value for one item. `options.name` reaches into the options. */
export type ItemParameters = (name: string) => unknown;

/** n8n takes long over each look-up, so only expressions are evaluated anew for each item. */
function itemParameters(host: IExecuteFunctions): (itemIndex: number) => ItemParameters {
	const { parameters } = host.getNode();
	const saved = new Map<string, { value: unknown; isExpression: boolean }>();
	const { options = {}, ...fields } = parameters as IDataObject;
	const entries = Object.entries(options as IDataObject).map(
		([name, value]) => [`options.${name}`, value] as const,
	);
	for (const [name, value] of [...Object.entries(fields), ...entries]) {
		saved.set(name, { value, isExpression: JSON.stringify(value ?? '').includes('"=') });
	}
	return (itemIndex) => (name) => {
		const parameter = saved.get(name);
		return parameter?.isExpression ? host.getNodeParameter(name, itemIndex, '') : parameter?.value;
	};
}

const MAX_CONNECTIONS = 20;

/** What holds for the whole run. An expression in these is evaluated for the first item. */
export interface SendSettings {
	saveTo: 'none' | 'sent' | 'drafts';
	connections: number;
	ratePerMinute: number;
	skipUnsendable: boolean;
	dryRun: boolean;
	trace: boolean;
}

function readSendSettings(get: ItemParameters): SendSettings {
	const connections = readNumber(get('options.connections'), 'Connections', 3, 1);
	return {
		saveTo: readChoice(get('saveTo'), 'Save To', ['none', 'sent', 'drafts']),
		connections: Math.min(Math.floor(connections), MAX_CONNECTIONS),
		ratePerMinute: readNumber(get('options.ratePerMinute'), 'Rate per Minute', 0),
		skipUnsendable: readSwitch(get('options.skipUnsendable'), 'Skip Unsendable'),
		dryRun: readSwitch(get('options.dryRun'), 'Dry Run'),
		trace: readSwitch(get('options.trace'), 'Trace Protocol'),
	};
}

/** What every step of one run of the node needs. */
export interface Sending {
	host: IExecuteFunctions;
	/** Read once, as n8n copies it at each call. */
	node: INode;
	parameters: (itemIndex: number) => ItemParameters;
	settings: SendSettings;
	account: SmtpAccount;
	journal: Journal;
	/** Tells this node from every other, on any n8n. */
	nodeTag: string;
	log(level: 'info' | 'warn', line: string): void;
}

export async function startSending(host: IExecuteFunctions): Promise<Sending> {
	const parameters = itemParameters(host);
	const node = host.getNode();
	const identity = JSON.stringify([host.getInstanceId(), host.getWorkflow().id, node.id]);
	return {
		host,
		node,
		parameters,
		settings: readSendSettings(parameters(0)),
		account: await readSmtpAccount(host, 0),
		journal: new Journal(host),
		nodeTag: hash('sha256', identity).slice(0, 16),
		log: (level, line) => host.logger[level](`[${node.name}] ${line}`),
	};
}

import { hash } from 'node:crypto';
import type { IExecuteFunctions, INode } from 'n8n-workflow';

import type { SmtpAccount } from '../../mail/transport/account';
import { readSmtpAccount } from '../account/smtpAccount';
import { Journal } from './Journal';
import { type ItemParameters, itemParameters } from './itemParameters';
import { readSendSettings, type SendSettings } from './settings';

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

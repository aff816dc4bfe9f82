import type { IExecuteFunctions, INode } from 'n8n-workflow';

import { digest } from '../../mail/digest';
import type { SmtpAccount } from '../../mail/net/account';
import { readSmtpAccount } from '../../shared/account/readAccount';
import { ReceivedEmails } from '../../shared/emailItem/ReceivedEmails';
import { readChoice, readNumber, readSwitch } from '../../shared/parameters/readValue';
import { Journal } from './Journal';
import { OwnMailbox } from './OwnMailbox';
import { type ItemParameters, itemParameters } from './parameters';

const MAX_CONNECTIONS = 20;

/** What holds for the whole run. An expression in these is evaluated for the first item. */
export interface SendSettings {
	saveTo: 'none' | 'sent' | 'drafts';
	connections: number;
	ratePerMinute: number;
	skipUnsendable: boolean;
	/** True if it is on for any item. */
	dryRun: boolean;
	trace: boolean;
}

function readSendSettings(
	host: IExecuteFunctions,
	parameters: Sending['parameters'],
): SendSettings {
	const { get } = parameters(0);
	const connections = readNumber(get('options.connections'), 'Connections', 3, 1);
	return {
		saveTo: readChoice(get('saveTo'), 'Save To', ['none', 'sent', 'drafts']),
		connections: Math.min(Math.floor(connections), MAX_CONNECTIONS),
		ratePerMinute: readNumber(get('options.ratePerMinute'), 'Rate per Minute', 0),
		skipUnsendable: readSwitch(get('options.skipUnsendable'), 'Skip Unsendable'),
		dryRun: host
			.getInputData()
			.some((_, index) => readSwitch(parameters(index).get('options.dryRun'), 'Dry Run')),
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
	received: ReceivedEmails;
	mailbox: OwnMailbox;
	/** Tells this node from every other, on any n8n. */
	nodeTag: string;
	isInEditor: boolean;
	log(level: 'info' | 'warn', line: string): void;
}

export async function startSending(host: IExecuteFunctions): Promise<Sending> {
	const node = host.getNode();
	const parameters = itemParameters(host, node);
	const settings = readSendSettings(host, parameters);
	const mailbox = new OwnMailbox(host, node, settings.trace);
	if (settings.saveTo !== 'none' && !settings.dryRun) mailbox.assertAvailable("'Save To'");
	return {
		host,
		node,
		parameters,
		settings,
		mailbox,
		account: await readSmtpAccount(host, 0),
		journal: new Journal(host),
		received: new ReceivedEmails(host),
		nodeTag: digest([host.getInstanceId(), host.getWorkflow().id, node.id], 16),
		isInEditor: host.getMode() === 'manual',
		log: (level, line) => host.logger[level](`[${node.name}] ${line}`),
	};
}

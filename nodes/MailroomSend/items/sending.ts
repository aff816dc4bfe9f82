import type { IExecuteFunctions, INode } from 'n8n-workflow';

import { digest } from '../../mail/digest';
import type { Address } from '../../mail/message';
import type { SmtpAccount } from '../../mail/net/account';
import { readSmtpAccount } from '../../shared/account/readAccount';
import { ReceivedEmails } from '../../shared/emailItem/ReceivedEmails';
import type { Parameters } from '../../shared/parameters/readParameters';
import { readChoice, readNumber } from '../../shared/parameters/readValue';
import { addressOfUser } from './addressList';
import { Journal } from './Journal';
import { OwnMailbox } from './OwnMailbox';

const MAX_CONNECTIONS = 20;

/** What holds for the whole run. An expression in these is evaluated for the first item. */
export interface SendSettings {
	saveTo: 'none' | 'sent' | 'drafts';
	connections: number;
	ratePerMinute: number;
	skipUnsendable: boolean;
	/** Whether an item that fails stops the node. */
	stopsAtFailure: boolean;
	/** True if it is on for any item. */
	dryRun: boolean;
	trace: boolean;
}

function readSendSettings(
	host: IExecuteFunctions,
	parameters: Parameters,
	skipUnsendable = parameters(0).isOn('options.skipUnsendable'),
): SendSettings {
	const { get, isOn } = parameters(0);
	const connections = readNumber(get('options.connections'), 'Connections', 3, 1);
	const isDryRun = (_: unknown, index: number): boolean => {
		try {
			return parameters(index).isOn('options.dryRun');
		} catch {
			// The item fails for this when it is read.
			return false;
		}
	};
	return {
		saveTo: readChoice(get('saveTo'), 'Save To', ['none', 'sent', 'drafts']),
		connections: Math.min(Math.floor(connections), MAX_CONNECTIONS),
		ratePerMinute: readNumber(get('options.ratePerMinute'), 'Rate per Minute', 0),
		skipUnsendable,
		stopsAtFailure: !skipUnsendable && !host.continueOnFail(),
		dryRun: host.getInputData().some(isDryRun),
		trace: isOn('options.trace'),
	};
}

/** What every step of one run of the node needs. */
export interface Sending {
	host: IExecuteFunctions;
	/** Read once, as n8n copies it at each call. */
	node: INode;
	parameters: Parameters;
	settings: SendSettings;
	account: SmtpAccount;
	/** The account's user name, where that is an address. */
	accountAddress?: Address;
	journal: Journal;
	received: ReceivedEmails;
	mailbox: OwnMailbox;
	/** Tells this node from every other, on any n8n. */
	nodeTag: string;
	isInEditor: boolean;
	log(level: 'info' | 'warn', line: string): void;
}

export async function startSending(
	host: IExecuteFunctions,
	parameters: Parameters,
	skipUnsendable?: boolean,
): Promise<Sending> {
	const node = host.getNode();
	const settings = readSendSettings(host, parameters, skipUnsendable);
	const mailbox = new OwnMailbox(host, node, settings.trace);
	if (settings.saveTo !== 'none' && !settings.dryRun) mailbox.assertAvailable("'Save To'");
	const account = await readSmtpAccount(host, 0);
	const { login } = account.login.type === 'popBeforeSmtp' ? account.login.pop3 : account;
	return {
		host,
		node,
		parameters,
		settings,
		mailbox,
		account,
		accountAddress: 'user' in login ? addressOfUser(login.user) : undefined,
		journal: new Journal(host),
		received: new ReceivedEmails(host),
		nodeTag: digest([host.getInstanceId(), host.getWorkflow().id, node.id], 16),
		isInEditor: host.getMode() === 'manual',
		log: (level, line) => host.logger[level](`[${node.name}] ${line}`),
	};
}

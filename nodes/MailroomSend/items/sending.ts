import type { IExecuteFunctions, INode } from 'n8n-workflow';

import { digest } from '../../mail/digest';
import type { Address } from '../../mail/message';
import type { SmtpAccount } from '../../mail/net/account';
import { KeyLedger } from '../../mail/send/keys/KeyLedger';
import { ReceivedEmails } from '../../shared/emailItem/ReceivedEmails';
import { n8nStore } from '../../shared/n8n/n8nStore';
import type { Parameters } from '../../shared/parameters/readParameters';
import { readChoice, readNumber } from '../../shared/parameters/readValue';
import { addressOfUser } from './addressList';
import { Journal } from './Journal';
import { OwnMailbox } from './OwnMailbox';

const MAX_CONNECTIONS = 20;

/** One run of the node: its settings, which are read for the first item, and what its steps share. */
export class Sending {
	/** Read once, as n8n copies it at each call. */
	readonly node: INode;
	/** Tells this node from every other, on any n8n. */
	readonly nodeTag: string;
	readonly isInEditor: boolean;
	readonly saveTo: 'none' | 'sent' | 'drafts';
	/** Whether an item that fails stops the node. */
	readonly stopsAtFailure: boolean;
	/** True if it is on for any item. */
	readonly dryRun: boolean;
	readonly trace: boolean;
	readonly connections: number;
	readonly ratePerMinute: number;
	/** The account's user name, where that is an address. */
	readonly accountAddress?: Address;
	readonly journal: Journal;
	readonly received: ReceivedEmails;
	readonly mailbox: OwnMailbox;

	constructor(
		readonly host: IExecuteFunctions,
		readonly parameters: Parameters,
		readonly account: SmtpAccount,
		readonly skipUnsendable = parameters(0).isOn('options.skipUnsendable'),
	) {
		const { get, isOn } = parameters(0);
		const { login } = account.login.type === 'popBeforeSmtp' ? account.login.pop3 : account;
		this.node = host.getNode();
		this.nodeTag = digest([host.getInstanceId(), host.getWorkflow().id, this.node.id], 16);
		this.isInEditor = host.getMode() === 'manual';
		this.saveTo = readChoice(get('saveTo'), 'Save To', ['none', 'sent', 'drafts']);
		this.stopsAtFailure = !skipUnsendable && !host.continueOnFail();
		this.dryRun = host.getInputData().some((_, index) => this.isDryRun(index));
		this.trace = isOn('options.trace');
		const connections = readNumber(get('options.connections'), 'Connections', 3, 1);
		this.connections = Math.min(Math.floor(connections), MAX_CONNECTIONS);
		this.ratePerMinute = readNumber(get('options.ratePerMinute'), 'Rate per Minute', 0);
		this.accountAddress = 'user' in login ? addressOfUser(login.user) : undefined;
		this.journal = new Journal(host);
		this.received = new ReceivedEmails(host);
		this.mailbox = new OwnMailbox(host, this.node, this.trace);
		if (this.saveTo !== 'none' && !this.dryRun) this.mailbox.assertAvailable("'Save To'");
	}

	/** Undefined where none has a key, as a workflow that is not saved has no store. */
	ledgerFor(emails: Array<{ key?: string }>): KeyLedger | undefined {
		const keys = emails.flatMap(({ key }) => key ?? []);
		return keys.length > 0 ? new KeyLedger(n8nStore(this.host), keys) : undefined;
	}

	readonly log = (level: 'info' | 'warn', line: string): void =>
		this.host.logger[level](`[${this.node.name}] ${line}`);

	private isDryRun(index: number): boolean {
		try {
			return this.parameters(index).isOn('options.dryRun');
		} catch {
			// The item fails for this when it is read.
			return false;
		}
	}
}

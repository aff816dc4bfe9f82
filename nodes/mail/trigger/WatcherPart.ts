import type { Clock } from '../async';
import type { MailError } from '../errors';
import type { AccountSession } from '../mailbox/AccountSession';
import type { Mailbox } from '../mailbox/mailbox';
import type { Folder, Ledger } from './ledger/Ledger';
import type { TriggerPorts } from './ports';
import type { TriggerSettings } from './triggerSettings';

export interface WatcherContext {
	ledger: Ledger;
	session: AccountSession;
	settings: TriggerSettings;
	ports: TriggerPorts;
	clock: Clock;
	personIsPublishing: boolean;
	/** Called when a connection has been made or has failed. Tells if that refuses the publishing. */
	noteResult(error?: MailError): boolean;
}

/** A watched folder, on the server and in the ledger. Good until another folder is opened. */
export interface OpenFolder extends WatcherContext {
	mailbox: Mailbox;
	folder: Folder;
}

/** The Watcher and its parts all work on one ledger, over one session. */
export abstract class WatcherPart {
	protected readonly ledger: Ledger;
	protected readonly session: AccountSession;
	protected readonly settings: TriggerSettings;
	protected readonly ports: TriggerPorts;
	protected readonly clock: Clock;

	constructor(readonly context: WatcherContext) {
		this.ledger = context.ledger;
		this.session = context.session;
		this.settings = context.settings;
		this.ports = context.ports;
		this.clock = context.clock;
	}
}

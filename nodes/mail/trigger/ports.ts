import type { MailError } from '../errors';
import type { Mailbox } from '../mailbox/mailbox';
import type { RawMail } from '../mailbox/rawMail';
import type { Store } from '../store/Store';
import type { Clock } from './clock';
import type { Claim, NoteReceipt } from './ledger/receipt';

export interface Delivery {
	mail: RawMail;
	attempt: number;
	/** The item's `id`, which can differ from the one that the email's place and UID give. */
	id?: string;
}

export interface Batch {
	deliveries: Delivery[];
	/** With it, an execution in another process writes its receipt. */
	claim: Claim;
	/** With it, an execution in this process does. */
	note: NoteReceipt;
}

export interface ExecutionState {
	/** `discarded`: n8n dropped it at its end, as the workflow's settings ask. `unknown`: no record. */
	status: 'running' | 'waiting' | 'success' | 'failed' | 'crashed' | 'discarded' | 'unknown';
	reason?: string;
	/** The node that failed. */
	node?: string;
}

export interface ManualRetry extends ExecutionState {
	id: string;
	retryOf: string;
}

/** The workflow's executions. */
export interface Executor {
	readonly runsElsewhere: boolean;
	readonly maxBatchBytes: number;
	/** Resolves when the execution has ended or waits. Never rejects, but may never resolve. */
	execute(batch: Batch): Promise<ExecutionState>;
	/** Leaves out the executions of which there is no record. */
	lookUp(ids: string[]): Promise<Map<string, ExecutionState>>;
	/** The executions that a person began with Retry, after the given one and oldest first. */
	manualRetries(afterId: string): Promise<ManualRetry[]>;
}

/** One signed-in connection, which has one folder open at a time. */
export interface Connection {
	/** The folder that it was opened on. */
	readonly first: Mailbox;
	/** Ends the use of the mailbox that was open before. */
	select(folder: string): Promise<Mailbox>;
	/** The server's path for a folder as a person typed it. */
	findFolder(typed: string): Promise<string>;
	/** The folders in which email arrives or is filed: all but Sent, Drafts, Trash and All Mail. */
	incomingFolders(): Promise<string[]>;
}

/** What the credential says at one moment. */
export interface TriggerAccount {
	protocol: 'imap' | 'pop3';
	host: string;
	port: number;
	user: string;
	accountKey: string;
	connect(signal: AbortSignal): Promise<Connection>;
}

/** All that the trigger touches, so that a test can crash it at every step. */
export interface TriggerPorts {
	clock: Clock;
	store: Store;
	executor: Executor;
	readAccount(): Promise<TriggerAccount>;
	/** Shows as a failed execution. */
	report(error: MailError): void;
	log(level: 'info' | 'warn', message: string): void;
}

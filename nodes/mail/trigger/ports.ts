import type { Clock } from '../async';
import type { MailError } from '../errors';
import type { AccountSession } from '../mailbox/AccountSession';
import type { RawMail } from '../mailbox/rawMail';
import type { Store } from '../store/Store';
import type { Claim, NoteReceipt } from './ledger/receipt';

export interface Delivery {
	mail: RawMail;
	attempt: number;
	/** The item's `id`, which can differ from the one that the email's place and UID give. */
	id?: string;
	/** The email's key in the ledger. A retry has the same one, and a new flagging another. */
	key?: string;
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
	/** Whether another attempt would fail in the same way, after repeating the earlier steps. */
	isFinal?: boolean;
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
	/** The same by the receipt keys of their batches, for executions that have not told their ID. */
	lookUpBatches(receiptKeys: string[]): Promise<Map<string, ExecutionState>>;
	/** The executions that a person began with Retry, after the given one and oldest first. */
	manualRetries(afterId: string): Promise<ManualRetry[]>;
}

/** All that the trigger touches, so that a test can crash it at every step. */
export interface TriggerPorts {
	clock: Clock;
	store: Store;
	executor: Executor;
	/** A dedicated one, which reads the credential itself. Aborting `signal` drops its link for good. */
	newSession(signal: AbortSignal): AccountSession;
	/** Whether the email belongs to a Send and Wait of this workflow, and so must start nothing. */
	isForWait(mail: RawMail): Promise<boolean>;
	/** Shows as a failed execution. */
	report(error: MailError): void;
	log(level: 'info' | 'warn', message: string): void;
}

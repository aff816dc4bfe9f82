import type { Clock } from '../async';
import type { MailError } from '../errors';
import type { AccountSession } from '../mailbox/AccountSession';
import type { RawMail } from '../mailbox/mailbox';
import type { Store } from '../store/Store';
import type { ReceiptRow } from './ledger/format';

export interface Delivery {
	mail: RawMail;
	attempt: number;
	/** The item's `id`, which can differ from the one that the email's place and UID give. */
	id?: string;
	/** The email's key in the ledger. A retry has the same one, and a new flagging another. */
	key?: string;
}

/**
 * The first call takes the batch. It returns false if another trigger has the ledger by now, which
 * delivers the emails itself. Later calls add to the receipt.
 */
export type NoteReceipt = (receipt: ReceiptRow) => Promise<boolean>;

export interface Batch {
	deliveries: Delivery[];
	receiptKey: string;
	/** The row that names the ledger's owner. While it stands, an execution may take the batch. */
	owner: Record<string, string>;
	/** For an execution in this process. */
	note: NoteReceipt;
}

/** `note` for an execution in another process. */
export function receiptWriter(store: Store, key: string, owner: Batch['owner']): NoteReceipt {
	let isTaken = false;
	return async (receipt) => {
		isTaken = await store.write({ set: [[key, receipt]] }, isTaken ? {} : owner);
		return isTaken;
	};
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
	/** By ID, or by receipt key for one that has not told its ID. Leaves out those with no record. */
	lookUp(ids: string[], receiptKeys: string[]): Promise<Map<string, ExecutionState>>;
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

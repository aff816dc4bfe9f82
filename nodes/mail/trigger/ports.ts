import type { MailError } from '../errors';
import type { Mailbox } from '../mailbox/mailbox';
import type { RawMail } from '../mailbox/rawMail';
import type { RowStore } from '../store/rowStore';
import type { Clock } from './clock';

export type MailOutcome = 'whole' | 'unreadable' | 'filtered';

export interface Delivery {
	mail: RawMail;
	attempt: number;
}

/** `outcomes` has one entry for each mail, once the execution has made its items. */
export type DeliveryResult =
	| { status: 'success' | 'waiting'; outcomes: MailOutcome[] }
	| { status: 'failed'; outcomes?: MailOutcome[]; reason: string };

export interface HandOff {
	readonly maxBatchBytes: number;
	/**
	 * Runs one execution to its end. Never rejects. The workflow must not see the mail before
	 * `earlierSettled`, or a crash could repeat two batches.
	 */
	deliver(batch: Delivery[], earlierSettled: Promise<unknown>): Promise<DeliveryResult>;
}

/** All that the loop touches, so that a test can crash it at every step. */
export interface TriggerPorts {
	clock: Clock;
	store: RowStore;
	handOff: HandOff;
	openMailbox(signal: AbortSignal): Promise<Mailbox>;
	/** Shows as a failed execution. */
	report(error: MailError): void;
	warn(message: string): void;
}

import type { IDataObject } from 'n8n-workflow';

import type { Delivery, MailOutcome } from '../mail/trigger/ports';

export interface LocalBatch {
	deliveries: Delivery[];
	earlierSettled: Promise<unknown>;
	outcomes?: MailOutcome[];
}

/** Batches whose execution runs in this process, where the mail need not pass through n8n. */
export const localBatches = new Map<string, LocalBatch>();

/** The one item that `trigger()` emits and `execute()` takes as its input. */
export interface BatchTicket extends IDataObject {
	batchId: string;
	/** Only for an execution in another process. */
	mails?: PackedDelivery[];
}

type PackedDelivery = {
	attempt: number;
	place: Delivery['mail']['place'];
	entry: Omit<Delivery['mail']['entry'], 'receivedDate'>;
	receivedAt?: number;
	incomplete?: string;
	base64: string;
};

export function pack({ mail, attempt }: Delivery): PackedDelivery {
	const { receivedDate, ...entry } = mail.entry;
	return {
		attempt,
		place: mail.place,
		entry,
		receivedAt: receivedDate?.getTime(),
		incomplete: mail.incomplete,
		base64: mail.bytes.toString('base64'),
	};
}

export function unpack(packed: PackedDelivery): Delivery {
	const { attempt, place, entry, receivedAt, incomplete, base64 } = packed;
	const receivedDate = receivedAt === undefined ? undefined : new Date(receivedAt);
	const bytes = Buffer.from(base64, 'base64');
	return { attempt, mail: { place, entry: { ...entry, receivedDate }, incomplete, bytes } };
}

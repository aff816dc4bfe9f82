import type { ErrorCode, MailErrorOptions } from '../mail/errors';
import type { MailEntry } from '../mail/mailbox/mailbox';
import type { RawMail } from '../mail/mailbox/rawMail';
import type { Claim } from '../mail/trigger/ledger/receipt';
import type { Batch, Delivery } from '../mail/trigger/ports';

/** The one item that `trigger()` emits and `execute()` takes as its input. */
export type Ticket = {
	batch?: BatchTicket;
	report?: MailErrorOptions & { code: ErrorCode; message: string };
};

export type BatchTicket = {
	claim: Claim;
	/** Only for an execution in another process. */
	deliveries?: PackedDelivery[];
};

/** By the key of their receipt: the batches that run in this process, and need not pass through n8n. */
export const localBatches = new Map<string, Batch>();

type PackedDelivery = Omit<Delivery, 'mail'> & {
	mail: Omit<RawMail, 'entry' | 'bytes'>;
	entry: Omit<MailEntry, 'receivedDate'>;
	receivedAt?: number;
	base64: string;
};

export function pack({ mail: raw, ...delivery }: Delivery): PackedDelivery {
	const { entry: listed, bytes, ...mail } = raw;
	const { receivedDate, ...entry } = listed;
	return {
		...delivery,
		mail,
		entry,
		receivedAt: receivedDate?.getTime(),
		base64: bytes.toString('base64'),
	};
}

export function unpack({ mail, entry, receivedAt, base64, ...delivery }: PackedDelivery): Delivery {
	const receivedDate = receivedAt === undefined ? undefined : new Date(receivedAt);
	const bytes = Buffer.from(base64, 'base64');
	return { ...delivery, mail: { ...mail, entry: { ...entry, receivedDate }, bytes } };
}

import type { ErrorCode, MailErrorOptions } from '../mail/errors';
import type { RawMail } from '../mail/mailbox/mailbox';
import type { Batch, Delivery } from '../mail/trigger/ports';

/** The one item that `trigger()` emits and `execute()` takes as its input. */
export type Ticket = {
	/** `packed` is only for an execution in another process. */
	batch?: Pick<Batch, 'receiptKey' | 'owner'> & { packed?: PackedDelivery[] };
	report?: MailErrorOptions & { code: ErrorCode; message: string };
};

/** By the key of their receipt: the batches that run in this process, and need not pass through n8n. */
export const localBatches = new Map<string, Batch>();

/** n8n passes it on as JSON, which turns the entry's date into text. */
type PackedDelivery = Omit<Delivery, 'mail'> & { mail: Omit<RawMail, 'bytes'>; base64: string };

export function pack({ mail: { bytes, ...mail }, ...delivery }: Delivery): PackedDelivery {
	return { ...delivery, mail, base64: bytes.toString('base64') };
}

export function unpack({ mail, base64, ...delivery }: PackedDelivery): Delivery {
	const { receivedDate } = mail.entry;
	const entry = { ...mail.entry, receivedDate: receivedDate ? new Date(receivedDate) : undefined };
	return { ...delivery, mail: { ...mail, entry, bytes: Buffer.from(base64, 'base64') } };
}

import { toMailError } from '../errors';
import { isPositive } from '../smtp/reply';
import type { Deliveries } from './keys/KeyLedger';
import { blamesSender, type Refusal } from './refusal';
import type { SendJob } from './SendJob';
import type { Envelope, EnvelopeReplies, Handover } from './SendTransport';

export interface TransactionResult extends Deliveries {
	refusals: Refusal[];
}

/**
 * Sorts the replies to an envelope. `agreed` counts the recipients that the server had nothing
 * against, and `taken` are those for whom it now awaits the email.
 */
export function sortReplies(
	{ recipients }: Envelope,
	replies: EnvelopeReplies,
): { agreed: number; taken: string[]; refusals: Refusal[] } {
	const { sender, data } = replies;
	const agreed = replies.recipients.filter(isPositive).length;
	const taken: string[] = [];
	const refusals: Refusal[] = [];
	recipients.forEach((address, at) => {
		const reply = replies.recipients[at];
		if (!isPositive(sender)) refusals.push({ address, reply: sender, of: 'sender' });
		else if (!isPositive(reply)) {
			const of = agreed === 0 && blamesSender(reply) ? 'sender' : 'recipient';
			refusals.push({ address, reply, of });
		} else if (data && data.code !== 354) refusals.push({ address, reply: data, of: 'email' });
		else taken.push(address);
	});
	return { agreed, taken, refusals };
}

/** Waits for the server's word on an email whose last byte has gone, and notes it on the job. */
export async function recordHandover(
	job: SendJob,
	taken: string[],
	handover: Promise<Handover>,
): Promise<TransactionResult> {
	const { progress } = job;
	try {
		const { reply, messageId } = await handover;
		if (!isPositive(reply)) {
			const refusals = taken.map((address): Refusal => ({ address, reply, of: 'email' }));
			return { accepted: [], uncertain: [], refusals };
		}
		progress.accepted.push(...taken);
		if (progress.uncertain.length === 0) progress.response = reply.text;
		if (messageId) progress.serverMessageId ??= messageId;
		return { accepted: taken, uncertain: [], refusals: [] };
	} catch (error) {
		progress.uncertain.push(...taken);
		progress.response = `${toMailError(error).message} after the email's last byte`;
		return { accepted: [], uncertain: taken, refusals: [] };
	}
}

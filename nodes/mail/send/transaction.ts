import { toMailError } from '../errors';
import { isPositive } from '../smtp/reply';
import type { Deliveries } from './keys/KeyLedger';
import type { Refusal } from './refusal';
import type { SendJob } from './SendJob';
import type { Envelope, EnvelopeReplies, Handover } from './SendTransport';

export interface TransactionResult extends Deliveries {
	refusals: Refusal[];
}

/** Sorts the replies to an envelope. `taken` are those for whom the server now awaits the mail. */
export function sortReplies(
	{ recipients }: Envelope,
	replies: EnvelopeReplies,
): { taken: string[]; refusals: Refusal[] } {
	const { sender, data } = replies;
	const taken: string[] = [];
	const refusals: Refusal[] = [];
	recipients.forEach((address, at) => {
		const reply = replies.recipients[at];
		if (!isPositive(sender)) refusals.push({ address, reply: sender, of: 'sender' });
		else if (!isPositive(reply)) refusals.push({ address, reply, of: 'recipient' });
		else if (data && data.code !== 354) refusals.push({ address, reply: data, of: 'email' });
		else taken.push(address);
	});
	return { taken, refusals };
}

/** Waits for the server's word on a mail whose last byte has gone, and notes it on the job. */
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

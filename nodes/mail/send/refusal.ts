import { isTemporary, type SmtpReply } from '../smtp/reply';

export interface Refusal {
	address: string;
	reply: SmtpReply;
	/** What the server refused. */
	of: 'sender' | 'recipient' | 'email';
}

export type RefusalClass =
	| 'quota'
	| 'signedOut'
	| 'tooManyRecipients'
	| 'tooManyConnections'
	| 'throttled'
	| 'temporary'
	| 'permanent';

/** Gmail's 5.4.5, Microsoft's exception and tenant limit, and SES's 454 with its own words. */
const QUOTA = /^\d+ 5\.(4\.5|7\.23[23]) |SubmissionQuotaExceeded|daily [\w ]{0,30}(quota|limit)/i;
const SIGNED_OUT = /^53[05] |(token|session) ?(has |is )?expired/i;
const TOO_MANY_RECIPIENTS = /^[45]52 ([45]\.5\.3|.*too many rec)/i;
const TOO_MANY_CONNECTIONS = /^432 4\.3\.2|^4.*(too many|concurrent)[\w ]{0,30}(connect|session)/i;
const THROTTLED = /^454 |^421 4\.7\./;

/** `othersAccepted`: the server took other recipients of this transaction. */
export function classifyRefusal({ reply, of }: Refusal, othersAccepted: boolean): RefusalClass {
	// Servers quote the address, whose words must not pass for theirs.
	const words = reply.text.replace(/<[^<>]*>/g, '').split(' ');
	const text = words.filter((word) => !word.includes('@')).join(' ');
	if (QUOTA.test(text)) return 'quota';
	if (SIGNED_OUT.test(text)) return 'signedOut';
	if (of === 'recipient' && othersAccepted && TOO_MANY_RECIPIENTS.test(text))
		return 'tooManyRecipients';
	if (TOO_MANY_CONNECTIONS.test(text)) return 'tooManyConnections';
	if (THROTTLED.test(text)) return 'throttled';
	return isTemporary(reply) ? 'temporary' : 'permanent';
}

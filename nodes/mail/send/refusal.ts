import { type ErrorCode, MailError } from '../errors';
import { isPositive, isTemporary, type SmtpReply } from '../smtp/reply';
import type { Offer, Refusal } from './SendTransport';

/** What a refusal concerns. */
export type RefusalClass =
	// This recipient or this email alone.
	| 'own'
	| 'tooManyRecipients'
	// The connection: another one may do.
	| 'signedOut'
	| 'sessionEnded'
	| 'tooManyConnections'
	// The account, for a while.
	| 'throttled'
	| 'minuteLimit'
	// The account, until a day has passed or a person has acted.
	| 'quota'
	| 'blocked'
	// Any of these. Only what happens to other emails can tell.
	| 'unclear';

/**
 * Servers whose status says too little, by their own words. The first match counts. A limit on the
 * rate that comes with a 5xx is taken for a quota.
 */
const KNOWN_REPLIES: Array<[server: string, words: RegExp, meaning: RefusalClass]> = [
	['Gmail', /^\d+ 5\.4\.5 |daily SMTP relay limit/i, 'quota'],
	['Microsoft', /^\d+ 5\.7\.23[23] |(Submission|Refuse)Quota|Sender throttled/i, 'quota'],
	['Microsoft', /^\d+ 5\.7\.(60|70[58]|750) |SendAsDenied|OutboundSpam|bad outbound/i, 'blocked'],
	['Microsoft', /(token|session) ?(has |is )?expired/i, 'signedOut'],
	['Microsoft', /^432 4\.3\.2 /, 'tooManyConnections'],
	['Exchange', /^4.*submission rate/i, 'minuteLimit'],
	['Amazon SES', /daily message quota/i, 'quota'],
	['Amazon SES', /sending rate exceeded/i, 'throttled'],
	['cPanel', /max emails per hour/i, 'throttled'],
	['Postfix', /too much mail/i, 'throttled'],
	['Rspamd', /rate ?limit\b.{0,40}exceeded/i, 'throttled'],
	['Postfix, Exim', /^4.*too many (concurrent SMTP )?connections/i, 'tooManyConnections'],
	['Exim, Stalwart', /messages (in this|per) (session|connection)/i, 'sessionEnded'],
];
/** GoDaddy's daily limit, which can come with the status of an unknown recipient. */
const RELAY_QUOTA = /^550 (5\.1\.1 )?User has exceeded its 24-hour sending limit/;
/** How Sendmail, Exim, qmail and RFC 5321's own examples refuse a recipient. */
const NO_SUCH_RECIPIENT =
	/user unknown|unknown user|unroute?able address|no mailbox here|no such user|^5\d\d (?!5\.).*mailbox unavailable/i;
/** Postfix and Exim give their word on the sender and the client only at RCPT TO. */
const ABOUT_SENDER = /sender (address rejected|verify failed)|(client host|helo command) rejected/i;
/** How Postfix, Exim, Sendmail and qmail refuse a client that has not signed in. */
const RELAY_DENIED = /relay|rcpthosts|authenticat/i;
/** RFC 3463: the recipient's address is bad, or its mailbox is disabled, busy or full. */
const RECIPIENT_STATUS = /^[45]\.(1\.([1-6]|10)|2\.[1-4])$/;

/** The enhanced status code (RFC 3463), or '' where the server gives none. */
function statusOf({ text }: SmtpReply): string {
	return /^\d+ ([45]\.\d+\.\d+)( |$)/.exec(text)?.[1] ?? '';
}

/** A reply without its addresses and host names: rate@best-rate.example says nothing about a rate. */
function wordsOf({ text }: SmtpReply): string {
	return (
		text
			.slice(0, 1000)
			.replace(/<[^<>]*>|"[^"]*"@\S*/g, '')
			// Microsoft joins the names of its exceptions with dots.
			.replace(/(?<=Exception)[.:]/g, ' ')
			.split(' ')
			.filter((word) => word !== '' && !/@|[\p{L}\d]\.\p{L}|\p{L}\.\d/u.test(word))
			.join(' ')
	);
}

/** For a reply to RCPT TO. */
function blamesSender(reply: SmtpReply): boolean {
	const status = statusOf(reply);
	if (RECIPIENT_STATUS.test(status)) return false;
	return /^.\.1\.[78]$/.test(status) || ABOUT_SENDER.test(wordsOf(reply));
}

/** The replies are those to MAIL, each RCPT and DATA, as far as they were asked. */
export function sortReplies(recipients: string[], [sender, ...replies]: SmtpReply[]): Offer {
	const data = replies[recipients.length];
	const agreed = isPositive(sender)
		? replies.slice(0, recipients.length).filter(isPositive).length
		: 0;
	const taken: string[] = [];
	const refusals: Refusal[] = [];
	recipients.forEach((address, at) => {
		const reply = replies[at];
		if (!isPositive(sender)) refusals.push({ address, reply: sender, of: 'sender' });
		else if (!isPositive(reply)) {
			const of = agreed === 0 && blamesSender(reply) ? 'sender' : 'recipient';
			refusals.push({ address, reply, of });
		} else if (data.code !== 354) refusals.push({ address, reply: data, of: 'email' });
		else taken.push(address);
	});
	return { agreed, taken, refusals };
}

/** Whether the server takes email for this recipient only from a client that it trusts more. */
export function deniesRelay(refusal: Refusal): boolean {
	const isUnclear = refusal.of === 'recipient' && classifyRefusal(refusal, false) === 'unclear';
	return isUnclear && RELAY_DENIED.test(wordsOf(refusal.reply));
}

/**
 * Goes by the stage and the status first, then by the words of known servers, and then by the reply
 * code. `canSplit`: the transaction had several recipients, and the server took some of them.
 */
export function classifyRefusal({ reply, of }: Refusal, canSplit: boolean): RefusalClass {
	const [status, words] = [statusOf(reply), wordsOf(reply)];
	if (RELAY_QUOTA.test(words)) return 'quota';
	if (of === 'recipient' && RECIPIENT_STATUS.test(status)) return 'own';
	if (of === 'email' && ['5.2.3', '5.3.4'].includes(status)) return 'own';
	// At this stage, the full mailbox is the sender's own.
	if (of === 'email' && status === '5.2.2' && reply.code === 554) return 'quota';
	if (canSplit && status.endsWith('.5.3')) return 'tooManyRecipients';

	const known = KNOWN_REPLIES.find(([, sign]) => sign.test(words))?.[2];
	if (known) return known === 'throttled' && !isTemporary(reply) ? 'quota' : known;
	// Amazon SES agrees to every recipient, and then refuses the email.
	if (canSplit && /recipient count exceeds/i.test(words)) return 'tooManyRecipients';

	const { code } = reply;
	if (code === 530 || code === 535) return 'signedOut';
	if (code === 421 || (of === 'sender' && isTemporary(reply))) return 'sessionEnded';
	if (of !== 'recipient') return of === 'email' && code === 552 && !status ? 'own' : 'unclear';
	// RFC 5321, 4.5.3.1.10
	if (canSplit && (code === 452 || code === 552)) return 'tooManyRecipients';
	const isBad = [501, 551, 552].includes(code) || /^5\.[12]\.0$/.test(status);
	return isBad || (code >= 500 && NO_SUCH_RECIPIENT.test(words)) ? 'own' : 'unclear';
}

/** Equal for refusals that differ only in addresses, queue IDs and the like. */
export function signatureOf({ reply, of }: Refusal): string {
	const codesAndWords = wordsOf(reply)
		.split(' ')
		.filter((word) => /^([45]\.\d\.\d+|\p{L}+\p{P}?)$/u.test(word));
	return [of, reply.code, ...codesAndWords.slice(0, 5)].join(' ');
}

const REFUSAL_ERRORS: Record<Refusal['of'], { code: ErrorCode; advice: string }> = {
	sender: {
		code: 'SENDER_REFUSED',
		advice: "Use a 'From Email' and 'Bounce Address' that the account may send from.",
	},
	recipient: { code: 'RECIPIENT_REFUSED', advice: 'Correct or remove the address.' },
	email: { code: 'EMAIL_REFUSED', advice: "The server's reply says what it objects to." },
};

/** `what` completes "The server refused". */
export function refusalError({ of, reply }: Refusal, what: string, advice?: string): MailError {
	const usual = isTemporary(reply)
		? 'It was tried several times. Try again later.'
		: REFUSAL_ERRORS[of].advice;
	return new MailError(REFUSAL_ERRORS[of].code, `The server refused ${what}: ${reply.text}`, {
		advice: advice ?? usual,
		response: reply.text,
	});
}

export function quotaError({ text: response }: SmtpReply): MailError {
	return new MailError('QUOTA_EXCEEDED', `The account's sending quota is used up: ${response}`, {
		advice:
			"Retry this execution when the quota has reset, usually within 24 hours. If the reply says that the account's mailbox is full, make room in it first.",
		response,
	});
}

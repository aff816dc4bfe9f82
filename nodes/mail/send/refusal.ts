import { type ErrorCode, MailError } from '../errors';
import { isTemporary, type SmtpReply } from '../smtp/reply';

export interface Refusal {
	/** The recipient who did not get the email. */
	address: string;
	reply: SmtpReply;
	/** What the server refused. */
	of: 'sender' | 'recipient' | 'email';
}

/** What a reply's code and words say that it concerns. */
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

/** Gmail's 5.4.5, Microsoft's exceptions and tenant limits, and SES's 454 with its own words. */
const QUOTA =
	/^\d+ 5\.(4\.5|7\.23[23]) |(Submission|Refuse)Quota|daily [\w ]{0,30}(quota|limit)|quota.{0,20}daily/i;
/** Microsoft answers an email so when the sender's own mailbox is full. */
const OWN_MAILBOX_FULL = /^554 5\.2\.2 /;
/** Microsoft's refusals of an account. Repeating them gets SMTP blocked for it. */
const BLOCKED = /SendAsDenied|OutboundSpam|bad outbound sender|^5\d\d 5\.7\.(60|70[58]|750) /i;
const SIGNED_OUT = /^53[05] |(token|session) ?(has |is )?expired/i;
const TOO_MANY_RECIPIENTS =
	/^[45]52 [45]\.5\.3 |too many rec|recipient count|number of recipients/i;
const SESSION_CAP = /(messages|mails) [\w ]{0,30}(session|connection)/i;
const TOO_MANY_CONNECTIONS = /^432 4\.3\.2|^4.*(too many|concurrent)[\w ]{0,30}(connect|session)/i;
const MINUTE_LIMIT = /^4.*(submission rate|per minute)|^421 4\.4\.2 .*\b(rate|limit)/i;
const RATE =
	/\brate(\b|limit)|throttl|too (fast|quickly|much mail)|slow down|send(ing)? (quota|limit)|per (hour|day)/i;
/** RFC 3463: the recipient's mailbox is disabled, busy or full. Such replies may speak of rates. */
const MAILBOX_STATUS = /^\d+ [45]\.2\.[12] /;
/** Greylisting uses a mailbox's status code, but puts off every new recipient alike. */
const ABOUT_RECIPIENT =
	/^\d+ [45]\.(1\.([0-6]|10)|2\.[0-4]) (?!.*gr[ae]ylist)|^501 |no such user|user unknown|mailbox (is )?full/i;
/**
 * Looser words, which count neither in a 4xx nor under a status of policy (5.7.x). Not among them is
 * "Invalid recipient", which OpenSMTPD also says to a sender that may not relay.
 */
const HINTS_AT_RECIPIENT =
	/^5\d\d (?!5\.7\.).*(no such|unknown|mailbox|unroute?able|not (exist|found)|invalid address)/i;
const RELAY_DENIED = /relay|rcpthosts|authenticat/i;
const ABOUT_SIZE = /^5\d\d 5\.(3\.4|2\.3) |^5.*(too (large|big|long)|size)/i;
/** Postfix and Exim give their word on the sender and the client only at RCPT TO. */
const ABOUT_SENDER =
	/^\d+ [45]\.1\.[78] |sender (address|verif|rejected)|(client host|helo command) rejected/i;

/** A reply without the addresses that it quotes: rate@example.com says nothing about a rate. */
function wordsOf({ text }: SmtpReply): string[] {
	return text
		.replace(/<[^<>]*>/g, '')
		.split(' ')
		.filter((word) => !word.includes('@'));
}

export function blamesSender(reply: SmtpReply): boolean {
	return ABOUT_SENDER.test(wordsOf(reply).join(' '));
}

/** Whether the server takes email for this recipient only from a client that it trusts more. */
export function deniesRelay({ reply, of }: Refusal): boolean {
	return of === 'recipient' && RELAY_DENIED.test(wordsOf(reply).join(' '));
}

/** `canSplit`: the transaction had several recipients, and the server took some of them. */
export function classifyRefusal({ reply, of }: Refusal, canSplit: boolean): RefusalClass {
	const text = wordsOf(reply).join(' ');
	if (of === 'recipient' && MAILBOX_STATUS.test(text)) return 'own';
	if (QUOTA.test(text) || (of === 'email' && OWN_MAILBOX_FULL.test(text))) return 'quota';
	if (BLOCKED.test(text)) return 'blocked';
	if (SIGNED_OUT.test(text)) return 'signedOut';
	if (canSplit && TOO_MANY_RECIPIENTS.test(text)) return 'tooManyRecipients';
	if (MINUTE_LIMIT.test(text)) return 'minuteLimit';
	if (SESSION_CAP.test(text)) return 'sessionEnded';
	if (TOO_MANY_CONNECTIONS.test(text)) return 'tooManyConnections';
	if (RATE.test(text)) return isTemporary(reply) ? 'throttled' : 'quota';
	if (reply.code === 421 || (of === 'sender' && isTemporary(reply))) return 'sessionEnded';
	const own = { sender: [], recipient: [ABOUT_RECIPIENT, HINTS_AT_RECIPIENT], email: [ABOUT_SIZE] };
	return own[of].some((sign) => sign.test(text)) ? 'own' : 'unclear';
}

/** Equal for refusals that differ only in addresses, queue IDs and the like. */
export function signatureOf({ reply, of }: Refusal): string {
	const codesAndWords = wordsOf(reply).filter((word) =>
		/^([45]\.\d\.\d+|\p{L}+\p{P}?)$/u.test(word),
	);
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

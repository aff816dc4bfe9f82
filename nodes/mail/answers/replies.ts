import { normalizeAddress } from '../address';
import { digest } from '../digest';
import type { RawMail } from '../mailbox/mailbox';
import type { Message } from '../message';
import { headerValue } from '../parse/header/headerBlock';
import { senderCheck } from '../parse/header/senderCheck';
import { pressedButton, withoutReadyText } from './buttons';
import { answersDirectly, isRequest } from './token';
import { readTypedReply } from './typedReply';
import type { Answer, Reply, Request } from './waits';

export const PARSE = { encoding: 'auto', preferMessageEncoding: true, detailed: true };
const AUTOMATIC = ['autoReply', 'notification', 'readReceipt', 'complaint', 'reaction'];
const MAX_TIMES_ASKED_AGAIN = 3;
/** Bounds the row if something answers without end. A decision always counts. */
const MAX_REPLIES = 100;

/** The same for each copy of an email, in any folder. */
export function emailId({ messageId, date, addresses, subject, detail }: Message): string {
	return digest([messageId, date, addresses.from, subject, detail?.newText], 16);
}

/** Older responders mark their email only as bulk. A list that passes a person's email on has an ID. */
export function isAutomatic({ kind, headers }: Message): boolean {
	const isBulk = /bulk|junk/i.test(headerValue(headers, 'precedence'));
	const isMarked = /^auto/i.test(headerValue(headers, 'auto-submitted'));
	return AUTOMATIC.includes(kind) || isMarked || (isBulk && !headerValue(headers, 'list-id'));
}

/** What an email does to a request. It is worked out first, as it is applied under a lock. */
type Effect = (request: Request) => Request;

/** Undefined for an email of the request's thread that does not count. */
export function effectOf(
	request: Request,
	mail: RawMail,
	message: Message,
	log?: (line: string) => void,
): Effect | undefined {
	if (message.kind === 'bounce') return readBounce(request, message);
	const { flags, labels = [] } = mail.entry;
	// In All Mail, Gmail gives a draft the label but not the flag.
	const isDraft = [...flags, ...labels].some((mark) => /^\\drafts?$/i.test(mark));
	const isOurs = isRequest(message) || request.messageIds.includes(message.messageId);
	if (isOurs || isDraft || isAutomatic(message)) return undefined;

	const authors = message.addresses.from.map(({ address }) => normalizeAddress(address));
	const isAsked = authors.length === 1 && request.to.includes(authors[0]);
	// Folders such as Gmail's All Mail also hold what the mailbox's owner adds to the thread.
	if (authors.includes(request.from) && !isAsked) return undefined;
	const reply: Reply = {
		id: emailId(message),
		from: authors[0] ?? '',
		sentDate: message.date?.toISOString() ?? '',
		answer: message.detail?.newText ?? '',
		decision: '',
	};
	if (!request.approvers) return (current) => withReply(current, reply, true);
	if (!isAsked || senderCheck(message, mail.place.trustedChecker).result === 'fail') {
		const reason = isAsked ? 'its sender check failed' : 'its sender was not in To';
		log?.(`The email ${message.messageId} cannot approve or decline, as ${reason}`);
		return undefined;
	}

	const pressed = pressedButton(message, request.token);
	// Further down the thread, a yes answers somebody else's question.
	const isDirect = answersDirectly(message, request.token, request.messageIds);
	const isWhole = !mail.incomplete && !message.unreadable;
	const sent = request.sent ?? { subject: '', senders: [request.from], names: [], bodies: [] };
	const typed = !pressed && isDirect && isWhole ? readTypedReply(message, sent) : undefined;
	if (pressed) reply.answer = withoutReadyText(reply.answer);
	reply.decision = pressed ?? typed?.decision ?? '';
	const { onOtherReply } = request;
	const ends =
		onOtherReply === 'askAgainIfYes' ? !typed?.beginsWithYes : onOtherReply === 'continue';
	if (!reply.decision && !ends && request.replies.length >= MAX_REPLIES) return undefined;
	return (current) => withReply(current, reply, ends);
}

/** Those in To who have not approved. Whatever a person writes after a yes may take it back. */
export function undecided({ to, replies }: Request): string[] {
	return to.filter((one) => !replies.findLast(({ from }) => from === one)?.decision);
}

function withReply(request: Request, reply: Reply, endsIfUndecided: boolean): Request {
	if (request.replies.some(({ id }) => id === reply.id)) return request;
	const { from, decision, answer: text } = reply;
	const replies = [...request.replies, reply];
	const toAskAgain = request.toAskAgain.filter((one) => one !== from || !decision);
	const next = { ...request, replies, toAskAgain };
	if (decision === 'approved' && request.approvers === 'all' && undecided(next).length > 0)
		return next;
	if (decision || endsIfUndecided) return ended(next, { outcome: decision || 'replied', text });
	const times = replies.filter((one) => one.from === from && !one.decision).length;
	if (times <= MAX_TIMES_ASKED_AGAIN && !toAskAgain.includes(from)) toAskAgain.push(from);
	return next;
}

/** A delay is no bounce. */
function readBounce({ to, others }: Request, message: Message): Effect | undefined {
	const reported = message.detail?.bounce?.recipients ?? [];
	const failed = reported.filter(({ action }) => action === 'failed');
	const isFailure = reported.length > 0 ? failed.length > 0 : !/delay/i.test(message.subject);
	const named = failed.map(({ recipient }) => normalizeAddress(recipient));
	// A bounce may name no address, or the one that the recipient's mail is forwarded to.
	const isOnlyOne = to.length + others.length === 1;
	const bounced = to.filter((address) => (isOnlyOne ? isFailure : named.includes(address)));
	return bounced.length > 0 ? (request): Request => withBounced(request, bounced) : undefined;
}

/** A request has bounced once those who are left cannot settle it. */
export function withBounced(request: Request, addresses: string[]): Request {
	const bounced = [...new Set([...request.bounced, ...addresses])];
	const needed = undecided(request).map((address) => bounced.includes(address));
	const isOver = request.approvers === 'all' ? needed.includes(true) : !needed.includes(false);
	const next = { ...request, bounced };
	return isOver ? ended(next, { outcome: 'bounced', text: '' }) : next;
}

function ended(request: Request, answer: Answer): Request {
	return { ...request, toAskAgain: [], answer };
}

import type { MessageHead, MessageKind } from '../../message';
import { contentTypeOf, headerValue } from '../header/headerBlock';
import { mainValue, readParameters } from '../header/parameters';
import type { Part } from '../mime/part';

type Head = Omit<MessageHead, 'kind'>;

const REPORT_KINDS = new Map<string, MessageKind>([
	['delivery-status', 'bounce'],
	['feedback-report', 'complaint'],
	['disposition-notification', 'readReceipt'],
]);

const MAIL_SYSTEM = /^(mailer[-_ ]?daemon|mail[-_ ]?(delivery|daemon)|mdaemon)\b/i;
const MAYBE_MAIL_SYSTEM = /^(post[-_]?master|mail administrator)\b/i;
const BOUNCE_SUBJECT =
	/undeliver|not delivered|non.?deliver|returned mail|failure notice|deliver(y|ing) (status|fail|report|error|problem|notif|has failed)|mail (delivery|system error|failure|error)|(could not|unable to|failed to) (be )?(deliver|sen)|(failed|delayed) (mail|delivery)|unzustellbar|non remis|no se puede entregar|配信(不能|エラー|でき)|送信(エラー|でき)|メールエラー|전송 ?실패|배달되지 않음/i;
const AUTO_REPLY_SUBJECT =
	/^(auto(matic|mated)?[- ]?(reply|response)|out of (the )?office( auto-?reply| reply)?|automatische antwort|abwesenheitsnotiz|réponse automatique|respuesta automática|自動応答|自動返信|자동 회신|부재중 ?(자동 ?)?(회신|응답)) ?[:：]/i;
const ANSWER_SUBJECT = /^(re|fwd?|aw|wg|tr|rv) ?:/i;
/** Gmail's reaction has a part of this type. */
const GMAIL_REACTION = 'text/vnd.google.email-reaction+json';
/**
 * Outlook marks a reaction by no header. Its text is the picture's name and one line in the sender's
 * language, such as "[like] Ann reacted to your message:", directly above the history.
 */
const OUTLOOK_REACTION =
	/^\s*(?:\[(?:like|heart|celebrate|laugh|surprised|sad|0)\]\s.{1,200}[:：]|(?:like|heart|celebrate|laugh|surprised|sad|0)\s.{1,200} reacted to your message:)\s*(?:$|\n(?:_{10}|From:|>))/;
const REACTION_LENGTH = 500;

export function kindFromHeaders(head: Head): MessageKind {
	const header = (name: string): string => headerValue(head.headers, name);
	const has = (...names: string[]): boolean =>
		head.headers.some(({ name }) => names.includes(name));

	const contentType = contentTypeOf(head.headers);
	const reportType = readParameters(contentType).get('report-type') ?? '';
	const reported = reportKind(reportType.toLowerCase());
	if (reported && mainValue(contentType) === 'multipart/report') return reported;
	if (has('x-hmxmroriginalrecipient') || /^complaint about message from /i.test(head.subject)) {
		return 'complaint';
	}
	if (has('x-failed-recipients', 'x-ms-exchange-message-is-ndr')) return 'bounce';

	const precedence = mainValue(header('precedence') || header('x-precedence'));
	const autoSubmitted = mainValue(header('auto-submitted'));
	const saysAutoReply =
		has('x-autoreply', 'x-autorespond', 'x-autoresponder') ||
		precedence === 'auto_reply' ||
		header('x-apple-action').toLowerCase() === 'vacation' ||
		AUTO_REPLY_SUBJECT.test(head.subject);
	if (!saysAutoReply && isProseBounce(head)) return 'bounce';
	if (saysAutoReply || autoSubmitted === 'auto-replied') return 'autoReply';

	if (mainValue(contentType) === 'text/calendar') return 'calendar';
	const isList = has('list-id', 'list-unsubscribe', 'list-post', 'mailing-list');
	if (isList || ['list', 'bulk', 'junk'].includes(precedence)) return 'list';
	if (!autoSubmitted || autoSubmitted === 'no') return 'message';
	// Exchange and some helpdesks mark their automatic answers `auto-generated` too.
	return has('in-reply-to') ? 'autoReply' : 'notification';
}

/** Adds what only the parts show. Attached mails are leaves, so a forwarded report does not count. */
export function kindFromParts(
	head: MessageHead,
	{ leaves }: Part,
	body: { text: string },
): MessageKind {
	if (head.kind === 'bounce' || head.kind === 'complaint' || head.kind === 'readReceipt')
		return head.kind;
	if (!ANSWER_SUBJECT.test(head.subject)) {
		for (const { type } of leaves) {
			const reported = type.startsWith('message/') && reportKind(type.slice('message/'.length));
			if (reported) return reported;
		}
	}
	const isReaction =
		leaves.some(({ type }) => type === GMAIL_REACTION) ||
		// RFC 9078. Beside such a part, another may hold a written reply.
		leaves.every((leaf) => mainValue(leaf.header('content-disposition')) === 'reaction') ||
		(head.references.length > 0 && OUTLOOK_REACTION.test(body.text.slice(0, REACTION_LENGTH)));
	if (isReaction) return 'reaction';
	return leaves.some(isInvitation) ? 'calendar' : head.kind;
}

function reportKind(reportType: string): MessageKind | undefined {
	return REPORT_KINDS.get(reportType.replace(/^global-/, ''));
}

/** A calendar without a method is a file like any other (RFC 6047, section 2.4). */
function isInvitation({ type, parameters, body }: Part): boolean {
	if (type !== 'text/calendar' && type !== 'application/ics') return false;
	return parameters.has('method') || body.includes('\nMETHOD:');
}

function isProseBounce({ addresses, subject, headers }: Head): boolean {
	const { name = '', address = '' } = addresses.from.at(0) ?? {};
	if (MAIL_SYSTEM.test(address) || MAIL_SYSTEM.test(name)) return true;
	const isFromSystem =
		!address ||
		MAYBE_MAIL_SYSTEM.test(address) ||
		MAYBE_MAIL_SYSTEM.test(name) ||
		/^<?(>|mailer-daemon)/i.test(headerValue(headers, 'return-path'));
	return isFromSystem && BOUNCE_SUBJECT.test(subject) && !ANSWER_SUBJECT.test(subject);
}

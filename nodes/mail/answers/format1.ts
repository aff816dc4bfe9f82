import type { Message } from '../message';
import type { Store } from '../store/Store';
import { ancestorsOf } from './token';
import {
	type Answer,
	EMAILS,
	noReplies,
	OPEN_WAITS,
	type Request,
	REQUESTS,
	type Wait,
} from './waits';

/** Version 0.3.0 wrote `wait1/open/<id>`, `wait1/<id>/answer/<item>` and `wait1/<id>/email/<item>`. */
export const FORMAT1_WAITS = 'wait1/open/';

export interface Format1Wait extends Wait {
	isApproval: boolean;
	node: { workflowId: string; node: { type: string } };
	requests: Array<
		Pick<Request, 'token' | 'messageIds' | 'from' | 'to' | 'others'> & { item: number }
	>;
}

/** Converts a wait from its row, or from the copy in its execution. A second call changes nothing. */
export async function migrateWait(
	store: Store,
	{ isApproval, ...wait }: Format1Wait,
): Promise<Wait> {
	const [open, prefix] = [FORMAT1_WAITS + wait.id, `wait1/${wait.id}/`];
	const keys = wait.requests.flatMap(({ item, token }) => [
		`${prefix}answer/${item}`,
		`${prefix}email/${item}`,
		REQUESTS + token,
	]);
	await store.update([open, ...keys], (rows) => {
		const set: Array<[string, unknown]> = rows.has(open) ? [[OPEN_WAITS + wait.id, wait]] : [];
		for (const { item, ...asked } of wait.requests) {
			if (rows.has(REQUESTS + asked.token)) continue;
			const request: Request = {
				...asked,
				...noReplies(),
				approvers: isApproval ? 'any' : undefined,
				onOtherReply: wait.node.node.type.endsWith('HitlTool') ? 'askAgainIfYes' : 'askAgain',
				workflows: [wait.node.workflowId],
				since: wait.since,
				openUntil: wait.deadline,
				isReusable: true,
				hasOldButtons: isApproval,
				answer: rows.get(`${prefix}answer/${item}`) as Answer | undefined,
			};
			set.push([REQUESTS + asked.token, request]);
			if (request.answer) set.push([EMAILS + asked.token, rows.get(`${prefix}email/${item}`)]);
		}
		return { set, remove: [open], removePrefixes: [prefix] };
	});
	return wait;
}

/* What made 0.3.0 take a signature for a condition. It did not look into legal notices. */
const ODD_CLOSING =
	/^(?!(?:(?:many|best|kind|warm|with|all|the|mit|freundlichen|viele|beste|bien) )*(?:thanks|thank you|regards|wishes|best|cheers|sincerely|danke|grüßen?|gruß|merci|cordialement|gracias|saludos),).*, *(?:\n|$)/iu;
const CONDITION =
	/^[ (*-]*(?:but|only|if|unless|except|provided|not|until|after|once|subject to|up to|at most|no more|aber|nur|wenn|falls|nicht|bis zu|höchstens|mais|seulement|sauf|pero|solo) |\bmax(?:imum|imal)?[.:]? \d|\p{Sc} ?\d|\d ?(?:\p{Sc}|%(?!\w))|\d ?(?:euros?|dollars|eur|usd|gbp|chf)\b|\b(?:eur|usd|gbp|chf) ?\d/imu;
const OPENS_WITH_SENTENCE = /^--\s+(?:\S+ ){2,}\p{Ll}\S*[.!?]$/mu;
const NOTICE =
	/^.*(?:\b(?:this|diese|ce|cet|este) (?:e-?mail|message|nachricht|courriel|mensaje)|confidential|vertraulich|addressee|recipient|[ck]apital|brevity).*(?:\n.+)*/gim;

/**
 * The Approve button of 0.3.0 opens a new email with that one word. It decides where it did then:
 * above a signature without a condition. The word of its Decline button is a plain no.
 */
export function isOldApproveButton(message: Message): boolean {
	const { newText, signature } = message.detail!;
	const written = newText.slice(0, newText.length - signature.length).trim();
	if (written !== 'Approve' || ancestorsOf(message).length > 0) return false;
	const own = signature.replace(NOTICE, '');
	return !ODD_CLOSING.test(signature) && !CONDITION.test(own) && !OPENS_WITH_SENTENCE.test(own);
}

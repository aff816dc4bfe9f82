import type { Store } from '../store/Store';
import { EMAILS, OPEN_WAITS, type Request, REQUESTS, type Wait } from './waits';

/** Version 0.3.0 wrote `wait1/open/<id>`, `wait1/<id>/answer/<item>` and `wait1/<id>/email/<item>`. */
export const FORMAT1_WAITS = 'wait1/open/';

export interface Format1Wait extends Omit<Wait, 'tokens'> {
	isApproval: boolean;
	requests: Array<
		Pick<Request, 'token' | 'messageIds' | 'from' | 'to' | 'others'> & { item: number }
	>;
}

export function isFormat1(wait: object): wait is Format1Wait {
	return 'isApproval' in wait;
}

/** Converts a wait from its row, or from the copy in its execution. A second call changes nothing. */
export async function migrateWait(
	store: Store,
	{ isApproval, requests, ...old }: Format1Wait,
): Promise<Wait> {
	const wait = { ...old, tokens: Object.fromEntries(requests.map((one) => [one.item, one.token])) };
	const [open, prefix] = [FORMAT1_WAITS + wait.id, `wait1/${wait.id}/`];
	const keys = requests.flatMap(({ item, token }) => [
		`${prefix}answer/${item}`,
		`${prefix}email/${item}`,
		REQUESTS + token,
	]);
	await store.update([open, ...keys], (rows) => {
		const set: Array<[string, unknown]> = rows.has(open) ? [[OPEN_WAITS + wait.id, wait]] : [];
		for (const { item, ...asked } of requests) {
			if (rows.has(REQUESTS + asked.token)) continue;
			const request: Request = {
				...asked,
				replies: [],
				bounced: [],
				toAskAgain: [],
				approvers: isApproval ? 'any' : undefined,
				onOtherReply: wait.node.node.type.endsWith('HitlTool') ? 'askAgainIfYes' : 'askAgain',
				workflows: [wait.node.workflowId],
				since: wait.since,
				openUntil: wait.deadline,
				isReusable: true,
				answer: rows.get(`${prefix}answer/${item}`) as Request['answer'],
			};
			set.push([REQUESTS + asked.token, request]);
			if (request.answer) set.push([EMAILS + asked.token, rows.get(`${prefix}email/${item}`)]);
		}
		return { set, remove: [open], removePrefixes: [prefix] };
	});
	return wait;
}

import type { Store } from '../store/Store';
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
				answer: rows.get(`${prefix}answer/${item}`) as Answer | undefined,
			};
			set.push([REQUESTS + asked.token, request]);
			if (request.answer) set.push([EMAILS + asked.token, rows.get(`${prefix}email/${item}`)]);
		}
		return { set, remove: [open], removePrefixes: [prefix] };
	});
	return wait;
}

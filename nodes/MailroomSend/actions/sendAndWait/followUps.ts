import { undecided } from '../../../mail/answers/replies';
import type { Request } from '../../../mail/answers/waits';
import { toMailError } from '../../../mail/errors';
import { Journal } from '../../items/Journal';
import type { Result } from '../../items/result';
import { sendItems } from '../../items/sendItems';
import type { Run } from './ask';
import { readReminderText } from './fields';
import { readDraft } from './humanReview';
import { asFollowUp, asRequest, type FollowUp, withSentText } from './requests';

const ASKING_AGAIN =
	'Your reply could not be read as a plain yes or no, so it has decided nothing. Please use one of the buttons below.';

/** Answers each unclear reply with the buttons. */
export async function askAgain(run: Run, open: Request[]): Promise<void> {
	const requests = open.filter(({ toAskAgain }) => toAskAgain.length > 0);
	if (requests.length === 0) return;
	await followUp(run, requests, 'The email that asks again', ({ replies, toAskAgain }) => ({
		name: `again${replies.length}`,
		note: ASKING_AGAIN,
		only: toAskAgain,
		isAutomaticReply: true,
	}));
	const asked = new Map(requests.map(({ token, toAskAgain }) => [token, toAskAgain]));
	await run.rows.changeRequests([...asked.keys()], (request, token) => ({
		...request,
		toAskAgain: request.toAskAgain.filter((address) => !asked.get(token)!.includes(address)),
	}));
}

/** After an outage, only the last reminder that is due goes. */
export async function remind(run: Run, requests: Request[], remindAt: number): Promise<void> {
	const { reminderTimes = [remindAt], wait } = run.saved;
	const nth = reminderTimes.findLastIndex((time) => time <= Math.max(Date.now(), remindAt));
	wait!.remindAt = reminderTimes[nth + 1];
	await followUp(run, requests, 'The reminder', (request, item) => ({
		name: `reminder${nth || ''}`,
		note: readReminderText(run.parameters(item), nth),
		only: request.approvers === 'all' ? undecided(request) : undefined,
	}));
}

/** A follow-up that cannot be sent is no reason to stop waiting. */
async function followUp(
	{ host, saved, rows, parameters }: Run,
	requests: Request[],
	what: string,
	describe: (request: Request, item: number) => FollowUp,
): Promise<void> {
	const byToken = new Map(requests.map((request) => [request.token, request]));
	const items = new Map(saved.wait!.requests.map(({ item, token }) => [token, item]));
	// The journal would take each follow-up for the email that it has already seen go.
	new Journal(host).discard();
	const results = await sendItems(
		host,
		async (input) => {
			const request = byToken.get(saved.tokens[input.index]);
			if (!request || items.get(request.token) !== input.index) return { skipped: 'Not needed' };
			const draft = await readDraft(input);
			if ('skipped' in draft) return draft;
			const asking = { ...request, mailboxAddress: saved.mailboxAddress };
			const again = asRequest(draft, request.token, asking);
			return asFollowUp(again, request, describe(request, input.index));
		},
		{
			parameters,
			skipUnsendable: true,
			async beforeSending(mails) {
				const tokens = [...mails.keys()].map((item) => saved.tokens[item]);
				await rows.changeRequests(tokens, (one, token) =>
					withSentText(one, mails.get(items.get(token)!)!),
				);
			},
		},
	).catch(toMailError);

	await rows.changeRequests([...byToken.keys()], (request, token) => {
		const item = items.get(token)!;
		const result = Array.isArray(results) ? results[item].json : { error: results.message };
		const hasFailed = ['skipped', 'unknown'].includes(result.status as string);
		const problem = result.error ?? (hasFailed && result.response);
		if (!problem)
			return { ...request, messageIds: [...request.messageIds, result.messageId as string] };
		const first = saved.sent![item].json as Result;
		(first.warnings ??= []).push(`${what} may not have gone: ${problem as string}`);
		return undefined;
	});
}

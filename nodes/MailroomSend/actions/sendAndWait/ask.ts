import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { normalizeAddress } from '../../../mail/address';
import { withBounced } from '../../../mail/answers/replies';
import type { Request, Rules, Wait, WaitRows } from '../../../mail/answers/waits';
import type { Address } from '../../../mail/message';
import { deliveryKeys } from '../../../shared/n8n/deliveryKeys';
import { assertCanSleep, callerOf } from '../../../shared/n8n/sleepingExecutions';
import type { Parameters } from '../../../shared/parameters/readParameters';
import type { Result } from '../../items/result';
import { sendItems } from '../../items/sendItems';
import { readWaitSettings } from './fields';
import { isHumanReview, readDraft } from './humanReview';
import { checkMailbox } from './keeper';
import { asRequest, partiesOf, withSentText } from './requests';
import { nameRequest } from './tokens';

/** An email that its idempotency key held back went at most this long ago. */
const KEY_LIFETIME_MS = 60 * 24 * 60 * 60 * 1000;

/** Kept in the node's context, which n8n saves with the execution and hands to a retry. */
export interface Saved {
	/** Which pass of a loop this is about. */
	runIndex: number;
	seed: string;
	/** These two are of the first try, whose emails may be answered before a retry sends the rest. */
	startedAt: number;
	folders?: Wait['folders'];
	/** By item. */
	tokens: Record<number, string>;
	/** Each item's send result, once the emails have gone. */
	sent?: INodeExecutionData[];
	wait?: Omit<Wait, 'id' | 'executionId'>;
	reminderTimes?: number[];
	mailboxAddress?: Address;
}

/** What each step of Send and Wait works with. */
export interface Run {
	host: IExecuteFunctions;
	parameters: Parameters;
	saved: Saved;
	rows: WaitRows;
}

/** Sends each item's request, and returns the wait for their answers. */
export async function ask(run: Run): Promise<NonNullable<Saved['wait']>> {
	const { host, saved, rows, parameters } = run;
	const { rules, waitMs, reminderMs } = readWaitSettings(parameters(0), isHumanReview(host));
	await assertCanSleep(host, waitMs);
	const { mailboxAddress, folders, ...mailbox } = await checkMailbox(host);
	Object.assign(saved, { mailboxAddress, folders: saved.folders ?? folders });

	const { sent, fresh } = await sendRequests(run, rules, waitMs);
	const deadline = Date.now() + waitMs;
	const results = new Map<string, Result>();
	const tokens: Wait['tokens'] = {};
	for (const [item, { json }] of sent.entries()) {
		if (json.error || json.status === 'skipped' || json.status === 'dryRun') continue;
		const token = (tokens[item] = saved.tokens[item]);
		if (json.status !== 'alreadySent' || !results.has(token)) results.set(token, json as Result);
	}
	const requests = await rows.changeRequests([...results.keys()], (request, token) => ({
		...withResult(request, fresh.get(token)!, results.get(token)!),
		openUntil: deadline,
	}));
	const since = [...requests.values()]
		.filter(({ answer }) => !answer)
		.reduce((earliest, one) => Math.min(earliest, one.since), saved.startedAt);
	saved.sent = sent;
	saved.reminderTimes = reminderMs.map((ms) => deadline - waitMs + ms);
	return {
		...mailbox,
		tokens,
		since,
		folders: since === saved.startedAt ? saved.folders : undefined,
		remindAt: saved.reminderTimes[reminderMs.findIndex((ms) => ms > 0)],
		deadline,
		standsAlone: !callerOf(host) && Object.keys(deliveryKeys(host)).length === 0,
	};
}

/** Returns each item's send result, and by token its request as it is if nobody was asked before. */
async function sendRequests(
	{ host, saved, rows, parameters }: Run,
	rules: Rules,
	waitMs: number,
): Promise<{ sent: INodeExecutionData[]; fresh: Map<string, Request> }> {
	const workflows = [host.getWorkflow().id!, callerOf(host)?.workflowId ?? []].flat();
	const reusable = new Set<number>();
	const fresh = new Map<string, Request>();
	const sent = await sendItems(
		host,
		async (input) => {
			const { index, sending } = input;
			const draft = await readDraft(input);
			if ('skipped' in draft) return draft;
			const { token, key, warning } = await nameRequest(draft, input, rules, saved.seed);
			// An email that an earlier try has sent keeps its token, even if its text now differs.
			const sender = draft.addresses.from![0].address;
			const { accepted, uncertain } = sending.journal.progressOf(index, sender);
			if (accepted.length + uncertain.length === 0) saved.tokens[index] = token;
			if (key) reusable.add(index);
			const warnings = [...(draft.warnings ?? []), ...(warning ? [warning] : [])];
			const request = { ...rules, token: saved.tokens[index] };
			return { ...asRequest(draft, request, saved.mailboxAddress), key: key ?? '', warnings };
		},
		{
			parameters,
			allowsUnknown: true,
			// A trigger can see the email, or its answer, before the last one has gone.
			async beforeSending(mails) {
				const executionId = host.getExecutionId();
				const common = { ...rules, workflows, executionId, openUntil: Date.now() + waitMs };
				for (const [item, mail] of mails) {
					const own = { token: saved.tokens[item], isReusable: reusable.has(item) };
					const request = { ...common, ...own, ...partiesOf(mail), since: saved.startedAt };
					const lists = { messageIds: [], replies: [], bounced: [], toAskAgain: [] };
					fresh.set(own.token, withSentText({ ...request, ...lists }, mail));
				}
				const reopen = (request: Request, token: string): Request => ({
					...request,
					...common,
					workflows: [...new Set([...request.workflows, ...workflows])],
					sent: request.sent ?? fresh.get(token)!.sent,
				});
				await rows.changeRequests([...fresh.keys()], reopen, { missing: fresh });
			},
		},
	);
	return { sent, fresh };
}

/** The stored request, once it is known what became of its email. */
function withResult(stored: Request, fresh: Request, result: Result): Request {
	const isOwn = stored.since === fresh.since;
	let request = stored;
	// An email that goes anew, as its key has expired, takes over no answer.
	if (!isOwn && result.accepted.length > 0 && stored.answer) request = fresh;
	// The email went in a run of which no row is left.
	if (isOwn && result.status === 'alreadySent')
		request = { ...stored, since: fresh.since - KEY_LIFETIME_MS };
	request = { ...request, messageIds: [...new Set([...request.messageIds, result.messageId])] };
	const refused = result.rejected.map(({ address }) => normalizeAddress(address));
	return refused.length > 0 && !request.answer ? withBounced(request, refused) : request;
}

import { toMailError } from '../../../mail/errors';
import type { MailAction, MailEntry } from '../../../mail/mailbox/mailbox';
import type { GetParameter } from '../../../shared/parameters/readValue';
import type { ActionRun } from '../ActionRun';
import { actionFor, afterReceive, takesOutOf } from './afterReceive';
import { type Received, type ReceiveResult, reportRun } from './receiveReport';
import { readReceiveRequests, type ReceiveRequest } from './receiveRequest';

/** Builds one request's items, and changes nothing on the server. */
export type Take<Limits> = (
	request: ReceiveRequest<Limits>,
	skips: (entry: MailEntry) => boolean,
) => Promise<Received>;

/** What Get Many and Wait do differently. */
export interface Receiver<Limits> {
	readLimits(get: GetParameter): Limits;
	/** Prepares for requests that differ only in filter and limits. They are then taken in order. */
	begin(requests: Array<ReceiveRequest<Limits>>): Promise<Take<Limits>>;
}

/** Requests in a row that can share their downloads and one After Receiving. */
function inGroups<Request extends ReceiveRequest>(requests: Request[]): Request[][] {
	const groups: Request[][] = [];
	for (const [at, request] of requests.entries()) {
		if (request.groupKey !== requests[at - 1]?.groupKey) groups.push([]);
		groups.at(-1)!.push(request);
	}
	return groups;
}

/** A request does not get a mail that After Receiving of an earlier one would have hidden from it. */
async function takeGroup<Limits>(
	run: ActionRun,
	requests: Array<ReceiveRequest<Limits>>,
	receiver: Receiver<Limits>,
): Promise<ReceiveResult[]> {
	const results: ReceiveResult[] = [];
	const due = new Map<string, MailAction | undefined>();
	let take: Take<Limits> | undefined;
	for (const [position, request] of requests.entries()) {
		try {
			take ??= await receiver.begin(requests);
			const received = await take(request, ({ uid, flags }) => {
				const action = due.get(uid);
				return action !== undefined && takesOutOf(request.settings.filter, action, flags);
			});
			for (const mail of received.taken)
				due.set(mail.uid, due.get(mail.uid) ?? actionFor(request, mail));
			results.push({ request, ...received });
		} catch (error) {
			// Only the fault of one email leaves the session fit for the other requests.
			if (toMailError(error).category === 'message') {
				run.fail(request.index, error);
				continue;
			}
			request.connection.abort();
			for (const { index } of requests.slice(position)) run.fail(index, error);
			break;
		}
	}
	return results;
}

/** Runs each distinct request of the input items, outputs their emails, and gives the results. */
export async function receiveEmails<Limits>(
	run: ActionRun,
	receiver: Receiver<Limits>,
): Promise<ReceiveResult[]> {
	const results: ReceiveResult[] = [];
	for (const group of inGroups(await readReceiveRequests(run, receiver.readLimits))) {
		try {
			const done = await takeGroup(run, group, receiver);
			if (done.length === 0) continue;
			const requests = done.map(({ request }) => request);
			await run.attempt(requests, async () => {
				const taken = done.flatMap((result) => result.taken);
				const { changed, failure } = await afterReceive(requests[0], taken);
				run.keepsOutput ||= changed;
				for (const result of done) results.push(result);
				if (failure) throw failure;
			});
		} finally {
			// Not `close`, which over POP3 would carry out the deletions of an action that failed.
			group[0].connection.abort();
		}
	}
	for (const { request, taken } of results) {
		for (const { items } of taken) run.output(request.index, items);
	}
	reportRun(run, results);
	return results;
}

import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { toMailError } from '../../../mail/errors';
import type { MailAction, MailEntry } from '../../../mail/mailbox/mailbox';
import { MailboxSession } from '../../../mail/mailbox/MailboxSession';
import { openMailbox } from '../../../mail/mailbox/openMailbox';
import { connectionContext } from '../../../shared/account/connectionContext';
import { toErrorItem, toNodeError } from '../../../shared/nodeError';
import { actionFor, afterReceive, possibleActions, takesOutOf } from './afterReceive';
import { type Receipt, type ReceiveResult, reportRun } from './receiveReport';
import { readReceiveRequests, type ReceiveRequest, type RequestForm } from './receiveRequest';

/** Builds one request's items, and changes nothing on the server. */
export type Take<Limits> = (
	request: ReceiveRequest<Limits>,
	skips: (entry: MailEntry) => boolean,
) => Promise<Receipt>;

export interface Receiver<Limits> extends RequestForm<Limits> {
	/** Prepares for requests that differ only in filter and limits. They are then taken in order. */
	begin(session: MailboxSession, requests: Array<ReceiveRequest<Limits>>): Promise<Take<Limits>>;
}

function sessionFor(host: IExecuteFunctions, request: ReceiveRequest): MailboxSession {
	const signal = host.getExecutionCancelSignal();
	const context = connectionContext(host, { trace: request.settings.trace, signal });
	const actions = possibleActions(request);
	const options = { readOnly: actions.length === 0 };
	return new MailboxSession(async () => {
		const mailbox = await openMailbox(request.account, request.folder, context, options);
		try {
			for (const action of actions) await mailbox.checkAction(action);
			return mailbox;
		} catch (error) {
			mailbox.abort();
			throw error;
		}
	});
}

/** Runs of requests that can share a session, their downloads and one After Receiving. */
function inGroups<Request extends ReceiveRequest>(requests: Request[]): Request[][] {
	const groups: Request[][] = [];
	let lastKey: string | undefined;
	for (const request of requests) {
		const { account, folder, action, newestFirst, settings } = request;
		const { filter, ...options } = settings;
		const key = JSON.stringify([account, folder, action, newestFirst, options, !filter.body]);
		if (key !== lastKey) groups.push([]);
		groups.at(-1)!.push(request);
		lastKey = key;
	}
	return groups;
}

type Fail = (error: unknown, itemIndex: number) => void;

/** A request does not get a mail that After Receiving of an earlier one would have hidden from it. */
async function takeGroup<Limits>(
	session: MailboxSession,
	requests: Array<ReceiveRequest<Limits>>,
	receiver: Receiver<Limits>,
	fail: Fail,
): Promise<ReceiveResult[]> {
	const results: ReceiveResult[] = [];
	const due = new Map<string, MailAction | undefined>();
	let take: Take<Limits> | undefined;
	for (const [position, request] of requests.entries()) {
		try {
			take ??= await receiver.begin(session, requests);
			const receipt = await take(request, ({ uid, flags }) => {
				const action = due.get(uid);
				return action !== undefined && takesOutOf(request.settings.filter, action, flags);
			});
			for (const mail of receipt.taken)
				due.set(mail.uid, due.get(mail.uid) ?? actionFor(request, mail));
			results.push({ request, ...receipt });
		} catch (error) {
			// Only the fault of one email leaves the session fit for the other requests.
			if (toMailError(error).category === 'message') {
				fail(error, request.itemIndex);
				continue;
			}
			session.abort();
			for (const { itemIndex } of requests.slice(position)) fail(error, itemIndex);
			break;
		}
	}
	return results;
}

/**
 * Runs each distinct request of the input items. A node that throws has no output, so once mail may
 * have changed on a server, a failure becomes an error item even without Continue On Fail.
 */
export async function runReceiveRequests<Limits>(
	host: IExecuteFunctions,
	receiver: Receiver<Limits>,
): Promise<INodeExecutionData[]> {
	let results: ReceiveResult[] = [];
	const errors: INodeExecutionData[] = [];
	let changedMail = false;

	const fail: Fail = (error, itemIndex) => {
		if (!changedMail && !host.continueOnFail()) throw toNodeError(host.getNode(), error, itemIndex);
		const { message, code } = toMailError(error);
		host.logger.error(`${host.getNode().name}: ${message} (${code})`);
		errors.push(toErrorItem(error, itemIndex));
	};

	async function finish(session: MailboxSession, done: ReceiveResult[]): Promise<unknown> {
		try {
			const taken = done.flatMap((result) => result.taken);
			const { changed, failure } = await afterReceive(session, done[0].request, taken);
			results = results.concat(done);
			changedMail ||= changed;
			return failure;
		} catch (error) {
			return error;
		}
	}

	for (const group of inGroups(await readReceiveRequests(host, receiver, fail))) {
		const session = sessionFor(host, group[0]);
		try {
			const done = await takeGroup(session, group, receiver, fail);
			const failure = done.length > 0 && (await finish(session, done));
			if (failure) for (const { request } of done) fail(failure, request.itemIndex);
		} finally {
			session.abort();
		}
	}

	const notes = reportRun(host, results, errors.length);
	const items = results.flatMap(({ taken, request: { itemIndex } }) =>
		taken.flatMap((mail) =>
			mail.items.map((item) => ({ ...item, pairedItem: { item: itemIndex } })),
		),
	);
	// Errors go last: if the first item is one, Retry On Fail throws this output away.
	return [...items, ...notes, ...errors];
}

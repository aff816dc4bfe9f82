import { toMailError } from '../../../mail/errors';
import { HEADERS_ONLY, WITHHELD } from '../../../mail/mailbox/download';
import type { MailAction } from '../../../mail/mailbox/mailbox';
import { freeMail } from '../../../mail/mailbox/rawMail';
import { countOutput, type MailReader } from '../../../mail/mailbox/take';
import { receiveBatch } from '../../../shared/emailItem/receiveItems';
import { emails, hintUnreadable } from '../../../shared/emailItem/unreadable';
import type { ActionRun, InputItem } from '../ActionRun';
import { actionFor, afterReceive, type TakenMail, takesOutOf } from './afterReceive';
import { readReceiveRequests, type ReceiveRequest } from './receiveRequest';

const UIDS_NAMED = 5;

/** A hint in the editor. An agent's model sees no hints, so it gets the message as a last item. */
export interface Note {
	message: string;
	type?: 'warning';
	only?: 'editor' | 'model';
}

/** What one request gave. */
interface Received {
	taken: TakenMail[];
	/** The UIDs of mails to which the filter could not be applied. */
	undecided: string[];
	notes: Note[];
}

type ReceiveResult = Received & { request: ReceiveRequest };
type Skips = MailReader<TakenMail>['skips'];

/** Builds one request's items, and changes nothing on the server. */
export type Take<Limits> = (request: ReceiveRequest<Limits>, skips: Skips) => Promise<Received>;

/** Prepares for requests that differ only in filter and limits. They are then taken in order. */
type Begin<Limits> = (requests: Array<ReceiveRequest<Limits>>) => Promise<Take<Limits>>;

export function itemReader({ run, settings }: ReceiveRequest, skips: Skips): MailReader<TakenMail> {
	return {
		parse: settings.parse,
		maxBytes: settings.maxBytes,
		// The Body Text filter needs the body, also where the item is to leave it out.
		headersOnly: settings.headersOnly && !settings.filter.body,
		skips,
		async read(mails, limit): Promise<TakenMail[]> {
			if (settings.headersOnly) for (const mail of mails) mail.incomplete ??= HEADERS_ONLY;
			const received = await receiveBatch(run.host, mails, settings, limit);
			for (const { mail } of received) freeMail(mail);
			return received.map(({ mail: { entry, incomplete }, items, outcome, fate }) => {
				const taken = { uid: entry.uid, flags: entry.flags, items, outcome, fate };
				if (incomplete !== WITHHELD) return taken;
				return { ...taken, outcome: 'withheld', fate: items.length > 0 ? 'flag' : 'skip' };
			});
		},
	};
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
	requests: Array<ReceiveRequest<Limits>>,
	begin: Begin<Limits>,
): Promise<ReceiveResult[]> {
	const [{ run }] = requests;
	const results: ReceiveResult[] = [];
	const due = new Map<string, MailAction | undefined>();
	let take: Take<Limits> | undefined;
	for (const [position, request] of requests.entries()) {
		try {
			take ??= await begin(requests);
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
	readLimits: (item: InputItem) => Limits,
	begin: Begin<Limits>,
): Promise<ReceiveResult[]> {
	const results: ReceiveResult[] = [];
	for (const group of inGroups(await readReceiveRequests(run, readLimits))) {
		try {
			const done = await takeGroup(group, begin);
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

function undecidedNotes(run: ActionRun, results: ReceiveResult[]): Note[] {
	const uids = [...new Set(results.flatMap(({ undecided }) => undecided))];
	if (uids.length === 0) return [];
	const named = uids.slice(0, UIDS_NAMED).join(', ') + (uids.length > UIDS_NAMED ? ', …' : '');
	const message = `The filters could not be applied to ${emails(uids.length)} (UID ${named}), left unchanged on the server. The server does not hand such an email over, or it is above Max Email Size.`;
	run.log('warn', message);
	return [{ message, type: 'warning' }];
}

/** Logs the run and adds its hints. As a tool, it outputs the notes for the model as a last item. */
function reportRun(run: ActionRun, results: ReceiveResult[]): void {
	const taken = results.flatMap((result) => result.taken);
	run.summary = `received ${emails(countOutput(taken))}`;
	const notes = [...results.flatMap((result) => result.notes), ...undecidedNotes(run, results)];
	const distinct = [...new Map(notes.map((note) => [note.message, note])).values()];
	for (const { message, type, only } of distinct) if (only !== 'model') run.hint(message, type);
	hintUnreadable(run.host, taken);

	const forModel = distinct.filter(({ only }) => only !== 'editor').map(({ message }) => message);
	if (forModel.length === 0 || !run.host.getNode().type.endsWith('Tool')) return;
	run.output(results.at(-1)!.request.index, [{ json: { note: forModel.join(' ') } }]);
}

import { toMailError } from '../../../mail/errors';
import { HEADERS_ONLY, WITHHELD } from '../../../mail/mailbox/download';
import { freeMail, type MailAction } from '../../../mail/mailbox/mailbox';
import { countOutput, type MailReader } from '../../../mail/mailbox/take';
import { receiveBatch } from '../../../shared/emailItem/receiveItems';
import { emails, hintUnreadable } from '../../../shared/emailItem/unreadable';
import type { ActionRun, InputItem } from '../ActionRun';
import { actionFor, afterReceive, type TakenMail, takesOutOf } from './afterReceive';
import { readRequestGroups, type ReceiveRequest } from './receiveRequest';

const UIDS_NAMED = 5;

/** What one request gave. */
interface Received {
	taken: TakenMail[];
	/** The UIDs of mails to which the filter could not be applied. */
	undecided: string[];
}

type Skips = MailReader<TakenMail>['skips'];

/** Builds one request's items, and changes nothing on the server. */
export type Take = (request: ReceiveRequest, skips: Skips) => Promise<Received>;

/** Prepares for requests that differ only in filter and limits. They are then taken in order. */
type Begin = (requests: ReceiveRequest[]) => Promise<Take>;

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

/** A request does not get a mail that After Receiving of an earlier one would have hidden from it. */
async function takeGroup(
	requests: ReceiveRequest[],
	begin: Begin,
): Promise<Array<Received & InputItem>> {
	const [{ run, connection }] = requests;
	const results: Array<Received & InputItem> = [];
	const due = new Map<string, MailAction | undefined>();
	let take: Take | undefined;
	for (const [position, request] of requests.entries()) {
		try {
			take ??= await begin(requests);
			const { taken, undecided } = await take(request, ({ uid, flags }) => {
				const action = due.get(uid);
				return action !== undefined && takesOutOf(request.settings.filter, action, flags);
			});
			for (const mail of taken) due.set(mail.uid, due.get(mail.uid) ?? actionFor(request, mail));
			results.push({ ...request, taken, undecided });
		} catch (error) {
			// Only the fault of one email leaves the session fit for the other requests.
			if (toMailError(error).category === 'message') {
				run.fail(request.index, error);
				continue;
			}
			connection.abort();
			for (const { index } of requests.slice(position)) run.fail(index, error);
			break;
		}
	}
	return results;
}

/** Runs each distinct request of the input items, and outputs their emails. */
export async function receiveEmails(
	run: ActionRun,
	readLimits: (item: InputItem) => unknown,
	begin: Begin,
): Promise<void> {
	const results: Received[] = [];
	for (const group of await readRequestGroups(run, readLimits)) {
		try {
			const done = await takeGroup(group, begin);
			await run.attempt(done, async () => {
				const all = done.flatMap(({ taken }) => taken);
				const failure = await afterReceive(group[0], all);
				for (const result of done) {
					results.push(result);
					for (const { items } of result.taken) run.output(result.index, items);
				}
				if (failure) throw failure;
			});
		} finally {
			// Not `close`, which over POP3 would carry out the deletions of an action that failed.
			group[0].connection.abort();
		}
	}
	report(run, results);
}

function report(run: ActionRun, results: Received[]): void {
	const taken = results.flatMap((result) => result.taken);
	run.summary = `received ${emails(countOutput(taken))}`;
	hintUnreadable(run.host, taken);
	const uids = [...new Set(results.flatMap(({ undecided }) => undecided))];
	if (uids.length === 0) return;
	const named = uids.slice(0, UIDS_NAMED).join(', ') + (uids.length > UIDS_NAMED ? ', …' : '');
	const message = `The filters could not be applied to ${emails(uids.length)} (UID ${named}), left unchanged on the server. The server does not hand such an email over, or it is above Max Email Size.`;
	run.log('warn', message);
	run.note(message, 'warning');
}

import { normalizeAddress } from '../../../mail/address';
import { undecided } from '../../../mail/answers/replies';
import { referenceFor } from '../../../mail/answers/token';
import type { Request } from '../../../mail/answers/waits';
import { toMailError } from '../../../mail/errors';
import type { Draft, ItemInput } from '../../items/draft';
import { Journal } from '../../items/Journal';
import type { Result } from '../../items/result';
import { sendItems } from '../../items/sendItems';
import type { Run } from './ask';
import { readReminderText } from './fields';
import { readDraft } from './humanReview';
import { asRequest, withNote, withReferences, withSentText } from './requests';

const ASKING_AGAIN =
	'Your reply could not be read as a plain yes or no, so it has decided nothing. Please use one of the buttons below.';

/** The email that answers an unclear reply with the buttons, or the number of a reminder, from 0. */
type FollowUp = 'again' | number;

/** Sends what is due for the open requests, now that the mailbox has been read up to `lookedAt`. */
export async function followUp(run: Run, open: Request[], lookedAt: number): Promise<void> {
	const unclear = open.filter(({ toAskAgain }) => toAskAgain.length > 0);
	if (unclear.length > 0) await send(run, unclear, 'again');

	const { remindAt = Infinity } = run.saved.wait!;
	if (lookedAt < remindAt) return;
	// After an outage, only the last reminder that is due goes.
	const { reminderTimes = [remindAt] } = run.saved;
	const nth = reminderTimes.findLastIndex((time) => time <= Math.max(Date.now(), remindAt));
	run.saved.wait!.remindAt = reminderTimes[nth + 1];
	await send(run, open, nth);
}

/** A follow-up that cannot be sent is no reason to stop waiting. */
async function send(run: Run, requests: Request[], kind: FollowUp): Promise<void> {
	const { host, saved, rows, parameters } = run;
	const { tokens } = saved.wait!;
	// Items that share a request get one follow-up.
	const items = new Map(Object.entries(tokens).map(([item, token]) => [token, Number(item)]));
	const byItem = new Map(requests.map((request) => [items.get(request.token), request]));
	// The journal would take each follow-up for the email that it has already seen go.
	new Journal(host).discard();
	const results = await sendItems(
		host,
		async (input) => {
			const request = byItem.get(input.index);
			if (!request) return { skipped: 'Not needed' };
			const draft = await readDraft(input);
			if ('skipped' in draft) return draft;
			return asFollowUp(asRequest(draft, request, saved.mailboxAddress), request, kind, input);
		},
		{
			parameters,
			skipUnsendable: true,
			async beforeSending(mails) {
				const byToken = new Map([...mails].map(([item, mail]) => [tokens[item], mail]));
				await rows.changeRequests([...byToken.keys()], (one) =>
					withSentText(one, byToken.get(one.token)!),
				);
			},
		},
	).catch(toMailError);

	const what = kind === 'again' ? 'The email that asks again' : 'The reminder';
	const tried = requests.map(({ token }) => token);
	await rows.changeRequests(tried, (request) => {
		const item = items.get(request.token)!;
		const result = Array.isArray(results) ? results[item].json : { error: results.message };
		const hasFailed = ['skipped', 'unknown'].includes(result.status as string);
		const problem = (result.error ?? (hasFailed && result.response)) as string;
		const first = saved.sent![item].json as Result;
		if (problem) (first.warnings ??= []).push(`${what} may not have gone: ${problem}`);
		else request.messageIds.push(result.messageId as string);
		const asked = kind === 'again' ? byItem.get(item)!.toAskAgain : [];
		return { ...request, toAskAgain: request.toAskAgain.filter((one) => !asked.includes(one)) };
	});
}

/** The request again, in its thread and below a note. */
function asFollowUp(draft: Draft, request: Request, kind: FollowUp, input: ItemInput): Draft {
	const { token, messageIds, replies, approvers, toAskAgain } = request;
	const { addresses, subject } = draft;
	const name = kind === 'again' ? `again${replies.length}` : `reminder${kind || ''}`;
	const reminded = approvers === 'all' ? undecided(request) : undefined;
	const only = kind === 'again' ? toAskAgain : reminded;
	const to = addresses.to?.filter(({ address }) => only?.includes(normalizeAddress(address)));
	const own = referenceFor(token, addresses.from![0].address, name);
	const others = draft.headers.filter(([header]) => header.toLowerCase() !== 'in-reply-to');
	const headers = withReferences(others, messageIds[0], own);
	headers.push(['In-Reply-To', messageIds[0]]);
	if (kind === 'again') headers.push(['Auto-Submitted', 'auto-replied']);
	return {
		...draft,
		key: `${name} ${token}`,
		// A Test Recipient is not in the draft's To, and takes its place later.
		addresses: to?.length ? { ...addresses, to, cc: [], bcc: [] } : addresses,
		subject: /^re:/i.test(subject) ? subject : `Re: ${subject}`,
		body: withNote(draft.body, kind === 'again' ? ASKING_AGAIN : readReminderText(input, kind)),
		headers,
	};
}

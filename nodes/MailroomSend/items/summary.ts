import type { NodeOperationError } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import { addHint, toNodeError } from '../../shared/nodeError';
import { indexesOf, type Outcome } from './outcome';
import type { Result } from './result';
import type { Sending } from './sending';

const MAX_LOGGED_WARNINGS = 100;
const MAX_SHOWN_RANGES = 30;
const MAX_DETAILED_FAILURES = 100;
const PREVIEW_CHARACTERS = 500;
const SKIPPED = "Skipped, for the reason in 'response'";
const KEY_USED = 'Not sent again, as the idempotency key was used before';
const HELD_BACK =
	"Not sent again to those who got an identical email. This holds for an hour after a run that failed, was stopped or skipped an email. To send anyway, turn on the option 'Send Again'";

/** `0-2, 5`: items are numbered from 0, as in n8n's own messages. */
function ranges(indexes: number[]): string {
	const runs: Array<[number, number]> = [];
	for (const index of indexes.toSorted((a, b) => a - b)) {
		const last = runs.at(-1);
		if (last?.[1] === index - 1) last[1] = index;
		else runs.push([index, index]);
	}
	const shown = runs
		.slice(0, MAX_SHOWN_RANGES)
		.map(([from, to]) => (from === to ? from : `${from}-${to}`));
	const more = runs.length > MAX_SHOWN_RANGES ? ' and more' : '';
	return `${indexes.length === 1 ? 'item' : 'items'} ${shown.join(', ')}${more}`;
}

const LABELS = {
	sent: 'Sent',
	partial: 'Sent in part',
	unknown: 'May have gone',
	failed: 'Failed',
	remaining: 'Not sent',
};

/** The error that stops the node. It accounts for every item. */
export function stoppingError(
	{ node, isInEditor, journal }: Sending,
	outcomes: Outcome[],
	fatal?: MailError,
): NodeOperationError | undefined {
	const failed = outcomes.filter(({ error }) => error);
	// The trigger does not retry after REPLY_LIMIT, so any other failure comes first.
	const culprit = failed.find(({ error }) => error?.code !== 'REPLY_LIMIT') ?? failed[0];
	const cause = fatal ?? culprit?.error;
	if (!cause) return undefined;
	const having = (...statuses: Array<Result['status']>): Outcome[] =>
		outcomes.filter(({ result }) => statuses.includes(result.status));
	const lists: Record<string, number[]> = {
		sent: having('sent', 'alreadySent', 'draft').flatMap(indexesOf),
		partial: having('partial').flatMap(indexesOf),
		unknown: having('unknown').flatMap(indexesOf),
		failed: having('skipped').flatMap((one) => (one.error ? indexesOf(one) : [])),
		remaining: having('skipped').flatMap((one) => (one.isLeftOver ? indexesOf(one) : [])),
	};
	const summary = Object.entries(LABELS)
		.filter(([name]) => lists[name].length > 0)
		.map(([name, label]) => `${label}: ${ranges(lists[name])}.`);
	const isLaterPass = journal.runIndex > 0;
	const hasSent = lists.sent.length + lists.partial.length + lists.unknown.length > 0;
	if (!hasSent) summary.unshift(`Nothing was sent${isLaterPass ? ' in this pass' : ''}.`);
	if ((hasSent || isLaterPass) && isInEditor && !outcomes.some(({ email }) => email?.isTest)) {
		summary.push(
			`If you execute again${lists.remaining.length > 0 ? '' : ' within an hour'}, the emails that went are not repeated, unless they change.`,
		);
	}
	const reached = fatal ? [] : culprit.result.accepted;
	if (reached.length > 0)
		summary.unshift(`This email did go to ${reached.slice(0, 100).join(', ')}.`);

	const itemIndex = fatal ? undefined : culprit.index;
	const failures = failed
		.slice(0, MAX_DETAILED_FAILURES)
		.map(({ index, result }) => ({ item: index, ...result }));
	const { code, message, advice, response } = cause;
	const error = new MailError(code, fatal ? message : `${message} [item ${itemIndex}]`, {
		advice: [advice, ...summary].join(' '),
		response,
		details: { ...lists, failures },
	});
	return toNodeError(node, error, itemIndex);
}

/** The run's counts and warnings for n8n's log, and hints for the editor. */
export function announce({ host, log }: Sending, outcomes: Outcome[]): void {
	const counts = new Map<string, number>([['sent', 0]]);
	for (const { result, isLeftOver } of outcomes) {
		const name = isLeftOver && result.status === 'skipped' ? 'not sent' : result.status;
		counts.set(name, (counts.get(name) ?? 0) + 1);
	}
	const totals = Array.from(counts, ([name, count]) => `${count} ${name}`).join(', ');
	log('info', `${outcomes.length} ${outcomes.length === 1 ? 'email' : 'emails'}: ${totals}`);

	const problems = outcomes.flatMap(({ index, error, result }) =>
		[...(error ? [error.message] : []), ...(result.warnings ?? [])].map(
			(text) => `${text} [item ${index}]`,
		),
	);
	for (const problem of problems.slice(0, MAX_LOGGED_WARNINGS)) log('warn', problem);
	if (problems.length > MAX_LOGGED_WARNINGS) log('warn', `${problems.length} warnings in all`);

	const hints = new Map<string, Outcome[]>();
	for (const outcome of outcomes) {
		for (const text of hintsFor(outcome))
			if (!hints.get(text)?.push(outcome)) hints.set(text, [outcome]);
	}
	for (const [text, some] of hints) {
		const type = [SKIPPED, KEY_USED].includes(text) ? 'info' : 'warning';
		addHint(host, `${text}: ${ranges(some.flatMap(indexesOf))}`, type);
	}
	// The editor opens the Binary tab for items with a file, and only a hint shows above that.
	const preview = outcomes.find(({ result }) => result.preview)?.result.preview;
	if (!preview) return;
	const { to, subject, message } = preview;
	const text = `To: ${to}\nSubject: ${subject}\n\n${message}`;
	const start = text.length > PREVIEW_CHARACTERS ? `${text.slice(0, PREVIEW_CHARACTERS)}…` : text;
	addHint(host, start.trim());
}

function* hintsFor({ result, error, email }: Outcome): Iterable<string> {
	const { status, reason, warnings, accepted } = result;
	if (status === 'unknown') yield 'May or may not have gone';
	else if (error) yield 'Not sent, or not to every recipient';
	else if (reason) yield SKIPPED;
	if (warnings) yield "See the field 'warnings'";
	if (email?.isEditorRepeat) yield HELD_BACK;
	else if (status === 'alreadySent') yield KEY_USED;
	if (status === 'dryRun') yield "Nothing was sent, as 'Dry Run' is on. See 'preview'";
	if (email?.isTest && accepted.length > 0) yield "Went only to the 'Test Recipient'";
	yield* email?.hints ?? [];
}

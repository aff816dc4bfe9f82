import type { NodeOperationError } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import { toNodeError } from '../../shared/nodeError';
import type { ItemOutcome, Status } from './result';
import type { Sending } from './sending';

const MAX_LOGGED_WARNINGS = 100;
const MAX_SHOWN_RANGES = 30;
const MAX_DETAILED_FAILURES = 100;

/** `0-2, 5`: items are numbered from 0, as in n8n's own messages. */
function ranges(indexes: number[]): string {
	const runs: Array<[number, number]> = [];
	for (const index of indexes) {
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

function indexesOf(outcomes: ItemOutcome[], ...statuses: Status[]): number[] {
	return outcomes
		.filter(({ result }) => statuses.includes(result.status))
		.map(({ index }) => index);
}

/** The error that stops the node. It accounts for every item. */
export function stoppingError(
	{ host }: Sending,
	outcomes: ItemOutcome[],
	fatal?: MailError,
): NodeOperationError | undefined {
	const failed = outcomes.filter(({ error }) => error);
	const cause = fatal ?? failed[0]?.error;
	if (!cause) return undefined;
	const unsent = outcomes.filter(({ result }) => result.status === 'skipped');
	const lists = {
		sent: indexesOf(outcomes, 'sent', 'alreadySent', 'draft'),
		partial: indexesOf(outcomes, 'partial'),
		unknown: indexesOf(outcomes, 'unknown'),
		failed: unsent.filter(({ error }) => error).map(({ index }) => index),
		remaining: unsent.filter(({ isLeftOver }) => isLeftOver).map(({ index }) => index),
	};
	const labels = {
		sent: 'Sent',
		partial: 'Sent in part',
		unknown: 'May have gone',
		failed: 'Failed',
		remaining: 'Not sent',
	};
	const account = Object.entries(lists)
		.filter(([, indexes]) => indexes.length > 0)
		.map(([name, indexes]) => `${labels[name as keyof typeof lists]}: ${ranges(indexes)}.`);
	if (lists.sent.length + lists.partial.length + lists.unknown.length === 0)
		account.unshift('Nothing was sent.');
	const reached = fatal ? [] : failed[0].result.accepted;
	if (reached.length > 0)
		account.unshift(`This email did go to ${reached.slice(0, 100).join(', ')}.`);

	const itemIndex = fatal ? undefined : failed[0].index;
	const failures = failed
		.slice(0, MAX_DETAILED_FAILURES)
		.map(({ index, result }) => ({ item: index, ...result }));
	const error = new MailError(
		cause.code,
		fatal ? cause.message : `${cause.message} [item ${itemIndex}]`,
		{
			advice: [cause.advice, ...account].join(' '),
			response: cause.response,
			details: { ...lists, failures },
		},
	);
	return toNodeError(host.getNode(), error, itemIndex);
}

/** The run's counts and warnings for n8n's log, and hints for the editor. */
export function announce({ host, log }: Sending, outcomes: ItemOutcome[]): void {
	const counts = new Map<string, number>([['sent', 0]]);
	for (const { result, isLeftOver } of outcomes) {
		const name = isLeftOver && result.status === 'skipped' ? 'not sent' : result.status;
		counts.set(name, (counts.get(name) ?? 0) + 1);
	}
	const summary = Array.from(counts, ([name, count]) => `${count} ${name}`).join(', ');
	log('info', `${outcomes.length} ${outcomes.length === 1 ? 'email' : 'emails'}: ${summary}`);

	const problems = outcomes.flatMap(({ index, error, result }) =>
		[...(error ? [error.message] : []), ...(result.warnings ?? [])].map(
			(text) => `${text} [item ${index}]`,
		),
	);
	for (const problem of problems.slice(0, MAX_LOGGED_WARNINGS)) log('warn', problem);
	if (problems.length > MAX_LOGGED_WARNINGS) log('warn', `${problems.length} warnings in all`);

	const hint = (
		type: 'info' | 'warning',
		text: string,
		which: (outcome: ItemOutcome) => unknown,
	): void => {
		const indexes = outcomes.filter(which).map(({ index }) => index);
		if (indexes.length === 0) return;
		host.addExecutionHints({
			type,
			location: 'outputPane',
			message: `${text}: ${ranges(indexes)}`,
		});
	};
	hint('warning', 'May or may not have gone', ({ result }) => result.status === 'unknown');
	hint(
		'warning',
		'Not sent, or not to every recipient',
		({ error, result }) => error && result.status !== 'unknown',
	);
	hint('warning', "See the field 'warnings'", ({ result }) => result.warnings);
	hint(
		'info',
		'Not sent again, as the idempotency key was used before',
		({ result }) => result.status === 'alreadySent',
	);
	hint(
		'info',
		"Skipped, for the reason in 'response'",
		(row) => row.result.status === 'skipped' && !row.error && !row.isLeftOver,
	);
}

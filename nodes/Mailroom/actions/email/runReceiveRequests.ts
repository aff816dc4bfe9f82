import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { toMailError } from '../../../mail/errors';
import { MailboxSession } from '../../../mail/mailbox/MailboxSession';
import { openMailbox } from '../../../mail/mailbox/openMailbox';
import { connectionContext } from '../../../shared/account/connectionContext';
import { checkDirectory } from '../../../shared/emailItem/saveToDirectory';
import { emails, hintUnreadable } from '../../../shared/emailItem/unreadable';
import { toErrorItem, toNodeError } from '../../../shared/nodeError';
import type { GetParameter } from '../../../shared/parameters/readValue';
import { afterReceive, possibleActions } from './afterReceive';
import type { TakenMail } from './itemReader';
import { readReceiveRequest, type ReceiveRequest } from './receiveRequest';

export interface Receiver<Limits> {
	readLimits(get: GetParameter): Limits;
	/** Builds the items, and changes nothing on the server. */
	take(session: MailboxSession, job: ReceiveRequest<Limits>): Promise<TakenMail[]>;
}

function sessionFor(host: IExecuteFunctions, job: ReceiveRequest): MailboxSession {
	const signal = host.getExecutionCancelSignal();
	const context = connectionContext(host, { trace: job.settings.trace, signal });
	const actions = possibleActions(job);
	const options = { readOnly: actions.length === 0 };
	return new MailboxSession(async () => {
		const mailbox = await openMailbox(job.account, job.folder, context, options);
		try {
			for (const action of actions) await mailbox.checkAction(action);
			return mailbox;
		} catch (error) {
			mailbox.abort();
			throw error;
		}
	});
}

/** Whether `sessionFor` would open the same for both. POP3 shows its changes only in a new session. */
function sharesSession(job: ReceiveRequest, next: ReceiveRequest | undefined): boolean {
	const keyOf = (one: ReceiveRequest): string =>
		JSON.stringify([one.account, one.folder, one.settings.trace, possibleActions(one)]);
	return job.account.protocol === 'imap' && next !== undefined && keyOf(job) === keyOf(next);
}

/** All are read first, so that a bad value in a later item stops the node before any change. */
async function distinctJobs<Limits>(
	host: IExecuteFunctions,
	receiver: Receiver<Limits>,
	fail: (error: unknown, itemIndex: number) => void,
): Promise<Array<[itemIndex: number, job: ReceiveRequest<Limits>]>> {
	const jobs = new Map<string, [number, ReceiveRequest<Limits>]>();
	for (const itemIndex of host.getInputData().keys()) {
		try {
			const job = await readReceiveRequest(host, itemIndex, receiver.readLimits);
			const key = JSON.stringify(job);
			if (jobs.has(key)) continue;
			const { attachments } = job.settings;
			if (attachments.type === 'directory')
				await checkDirectory(host.helpers, attachments.directory);
			jobs.set(key, [itemIndex, job]);
		} catch (error) {
			fail(error, itemIndex);
		}
	}
	return [...jobs.values()];
}

/**
 * Runs each distinct job of the input items. A node that throws has no output, so once mail may
 * have changed on a server, a failure becomes an error item even without Continue On Fail.
 */
export async function runReceiveRequests<Limits>(
	host: IExecuteFunctions,
	receiver: Receiver<Limits>,
): Promise<INodeExecutionData[]> {
	const results: Array<{ job: ReceiveRequest; taken: TakenMail[]; itemIndex: number }> = [];
	const errors: INodeExecutionData[] = [];
	let changedMail = false;

	function fail(error: unknown, itemIndex: number): void {
		if (!changedMail && !host.continueOnFail()) throw toNodeError(host.getNode(), error, itemIndex);
		const { message, code } = toMailError(error);
		host.logger.error(`${host.getNode().name}: ${message} (${code})`);
		errors.push(toErrorItem(error, itemIndex));
	}

	const jobs = await distinctJobs(host, receiver, fail);
	let kept: MailboxSession | undefined;
	for (const [position, [itemIndex, job]] of jobs.entries()) {
		const session = kept ?? sessionFor(host, job);
		kept = undefined;
		session.staysOpen = sharesSession(job, jobs.at(position + 1)?.[1]);
		try {
			const taken = await receiver.take(session, job);
			const { changed, failure } = await afterReceive(session, job, taken);
			results.push({ job, taken, itemIndex });
			changedMail ||= changed;
			if (failure) fail(failure, itemIndex);
			else if (session.staysOpen) kept = session;
		} catch (error) {
			fail(error, itemIndex);
		} finally {
			if (!kept) session.abort();
		}
	}

	reportRun(host, results, errors.length);
	const items = results.flatMap(({ taken, itemIndex }) =>
		taken.flatMap((mail) =>
			mail.items.map((item) => ({ ...item, pairedItem: { item: itemIndex } })),
		),
	);
	// Errors go last: if the first item is one, Retry On Fail throws this output away.
	return [...items, ...errors];
}

type Fate = 'flag' | 'skip' | 'delete';

function fateOf({ settings }: ReceiveRequest, { outcome, items }: TakenMail): Fate | undefined {
	if (outcome !== 'unreadable' && outcome !== 'withheld') return undefined;
	if (items.length > 0) return 'flag';
	return outcome === 'unreadable' && settings.onUnreadable === 'delete' ? 'delete' : 'skip';
}

export function logCount(host: IExecuteFunctions, verb: string, count: number): void {
	host.logger.info(`${host.getNode().name}: ${verb} ${emails(count)}`, {
		workflowId: host.getWorkflow().id,
		executionId: host.getExecutionId(),
	});
}

function reportRun(
	host: IExecuteFunctions,
	results: Array<{ job: ReceiveRequest; taken: TakenMail[] }>,
	errorCount: number,
): void {
	const output = results.flatMap(({ taken }) => taken.filter(({ items }) => items.length > 0));
	logCount(host, 'received', output.length);

	const fates = results.flatMap(({ job, taken }) => taken.map((mail) => fateOf(job, mail)));
	for (const fate of ['flag', 'skip', 'delete'] as const) {
		hintUnreadable(host, fates.filter((other) => other === fate).length, fate);
	}
	if (errorCount > 0 && !host.continueOnFail()) {
		host.addExecutionHints({
			type: 'danger',
			location: 'outputPane',
			message:
				'The node failed after it had begun to change emails on the server. It kept its output so that none is lost. The error is in the last item.',
		});
	}
}

import { MailError, toMailError } from '../../mail/errors';
import { storeFlags } from '../../mail/imap/store';
import type { AccountSession } from '../../mail/mailbox/AccountSession';
import { findByMessageId } from '../../mail/mailbox/findByMessageId';
import { locate } from '../../mail/mailbox/locate';
import type { SendJob } from '../../mail/send/SendJob';
import type { MailboxChange } from './draft';
import { outcomeOf } from './outcome';
import type { ReadyItem } from './prepareItems';
import type { Sending } from './sending';

interface DueChange extends MailboxChange {
	job: SendJob;
}

const WARNINGS = {
	markAnswered: 'The received email was not marked as answered',
	removeDraft: 'The email was sent, but its draft was not removed',
};

/** A failure is a warning on the item, as an error would invite a second sending. */
export async function changeMailbox(sending: Sending, items: ReadyItem[]): Promise<void> {
	const { settings, mailbox, journal } = sending;
	if (settings.saveTo === 'drafts') return;
	const due = items.flatMap(({ job, change }): DueChange[] => {
		// A draft that someone did not get stays, so that it can be corrected.
		const isDue = change?.type === 'markAnswered' || (job.isFinished && !job.error);
		return change && isDue && job.accepted.length > 0 ? [{ ...change, job }] : [];
	});
	if (due.length === 0) return;

	const failures = await mailbox
		.use(async (connection) => await applyWhereverMoved(connection, due))
		.catch((error: unknown) => new Map(due.map(({ job }) => [job, toMailError(error)])));
	const { type } = due[0];
	for (const [job, error] of failures) job.warn(`${WARNINGS[type]}: ${error.message}`);
	if (type !== 'removeDraft') return;
	for (const { job } of due) {
		journal.keepResult(
			job.index,
			outcomeOf({ job, index: job.index, isTest: false }, settings).result,
		);
	}
}

async function applyWhereverMoved(
	connection: AccountSession,
	changes: DueChange[],
): Promise<Map<SendJob, MailError>> {
	const failures = await apply(connection, changes);
	const idOf = ({ address }: DueChange): string => address.origin?.messageId ?? '';
	const lost = changes.filter(
		(change) => change.type === 'markAnswered' && failures.has(change.job) && idOf(change),
	);
	if (lost.length === 0) return failures;
	const places = await findByMessageId(connection, lost.map(idOf));
	const moved = lost.flatMap((change) =>
		(places.get(idOf(change)) ?? []).map(({ folder, entry: { uid } }) => ({
			...change,
			folder,
			address: { uid, uidValidity: '' },
		})),
	);
	for (const { job } of moved) failures.delete(job);
	return new Map([...failures, ...(await apply(connection, moved))]);
}

async function apply(
	connection: AccountSession,
	changes: DueChange[],
): Promise<Map<SendJob, MailError>> {
	const failures = new Map<SendJob, MailError>();
	for (const folder of new Set(changes.map((change) => change.folder))) {
		const group = changes.filter((change) => change.folder === folder);
		try {
			const mailbox = await connection.mailbox(folder, 'write');
			const found = await locate(
				mailbox,
				group.map(({ address }) => address),
			);
			const uids = new Set<string>();
			for (const [at, one] of found.entries()) {
				if (one instanceof MailError) failures.set(group[at].job, one);
				else uids.add(one[0].uid);
			}
			if (group[0].type === 'removeDraft') await mailbox.apply({ type: 'delete' }, [...uids]);
			else await storeFlags(await connection.imap(), [...uids], 'add', ['\\Answered']);
		} catch (error) {
			for (const { job } of group) failures.set(job, toMailError(error));
		}
	}
	return failures;
}

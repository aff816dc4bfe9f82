import { hash } from 'node:crypto';

import { KeyedMutex } from '../../mail/async';
import { contentDigest, recipientsOf } from '../../mail/compose/outgoingMail';
import { toMailError } from '../../mail/errors';
import type { SendJob } from '../../mail/send/SendJob';
import type { Store } from '../../mail/store/Store';
import { findExecutions } from '../../shared/n8n/executionRecords';
import { n8nStore } from '../../shared/n8n/n8nStore';
import type { PreparedItem, ReadyItem } from './prepareItems';
import type { Sending } from './sending';

const PREFIX = 'editor1/';
const FAILED = ['error', 'canceled', 'crashed'];

/** One recipient's copy of an email. `digest` covers the content and the address. */
type Copy = [digest: string, messageId: string, isCertain: boolean];

/** The row `editor1/<execution ID>/<run index>`, for one run of the node in the editor. */
interface RunRow {
	executionId: string;
	time: number;
	/** Every item's email has gone. */
	isComplete: boolean;
	copies: Copy[];
}

/** What the editor's unfinished executions before this one have sent. */
interface History {
	/** By digest. Each holds back one email, so that a second identical item still goes. */
	copies: Map<string, Copy[]>;
	/** The copy that each item's recipient took from `copies`, for when n8n retries the node. */
	matched: Map<string, Copy | undefined>;
	/** Rows of executions that need no longer be remembered. */
	outdated: string[];
}

/** By the node's context, which is one object for all passes of a loop. */
const histories = new WeakMap<object, History>();
/** One run of a node at a time: a stopped run may still be sending, and the next must see its row. */
const runs = new KeyedMutex();

/**
 * Calls `send`, having held back in the editor what an unfinished execution just before has sent.
 * People correct the item that failed and execute again, and expect only the rest to go.
 */
export async function withoutEditorRepeats(
	sending: Sending,
	items: PreparedItem[],
	send: () => Promise<void>,
): Promise<void> {
	const { host, settings, journal, log } = sending;
	const emails = items.filter((item) => 'job' in item).filter(({ isTest }) => !isTest);
	const unkeyed = emails.filter(({ job }) => !job.key);
	if (!sending.isInEditor || unkeyed.length === 0) return await send();
	// A workflow that is not saved has no rows, and must still be able to send.
	const goOn = (error: unknown): undefined =>
		void log('info', `This run in the editor is not remembered: ${toMailError(error).message}`);

	await runs.run(async () => {
		const history = await readHistory(sending).catch(goOn);
		if (!history) return await send();
		for (const item of unkeyed) holdBack(sending, item, history);
		await send();
		if (settings.dryRun) return;

		const executionId = host.getExecutionId();
		const row: RunRow = {
			executionId,
			time: Date.now(),
			isComplete:
				items.every((item) => 'job' in item || 'done' in item) &&
				emails.every(({ job }) => job.isFinished && !job.error),
			copies: unkeyed.flatMap(({ job }) => sentCopies(sending, job)),
		};
		const name = `${PREFIX}${executionId}/${journal.runIndex}`;
		await n8nStore(host)
			.write({ remove: history.outdated.splice(0), set: [[name, row]] })
			.catch(goOn);
	}, sending.nodeTag);
}

async function readHistory({ host }: Sending): Promise<History> {
	const context = host.getContext('node');
	if (!histories.has(context)) {
		histories.set(context, await loadHistory(n8nStore(host), host.getExecutionId()));
	}
	return histories.get(context)!;
}

async function loadHistory(store: Store, executionId: string): Promise<History> {
	const history: History = { copies: new Map(), matched: new Map(), outdated: [] };
	const earlier = [...(await store.list<RunRow>(PREFIX))].filter(
		([, row]) => row.executionId !== executionId,
	);
	const rows = earlier.map(([, row]) => row).sort((a, b) => b.time - a.time);
	if (rows.length === 0) return history;
	const last = rows[0].executionId;
	const isUnfinished =
		rows.some((row) => row.executionId === last && !row.isComplete) ||
		(await findExecutions([last])).some(({ status }) => FAILED.includes(status));
	if (!isUnfinished) return { ...history, outdated: earlier.map(([name]) => name) };
	for (const copy of rows.flatMap(({ copies }) => copies.toReversed())) {
		if (!history.copies.get(copy[0])?.push(copy)) history.copies.set(copy[0], [copy]);
	}
	return history;
}

function digests({ settings }: Sending, { mail }: SendJob): (address: string) => string {
	const content = `${settings.saveTo === 'drafts'} ${contentDigest(mail)}`;
	return (address) => hash('sha256', `${content} ${address.toLowerCase()}`).slice(0, 20);
}

function holdBack(sending: Sending, item: ReadyItem, { copies, matched }: History): void {
	const { job } = item;
	if (copies.size === 0) return;
	if (sending.parameters(job.index).isOn('options.sendAgain', 'Send Again')) return;
	const digestOf = digests(sending, job);
	for (const address of recipientsOf(job.mail)) {
		const place = `${sending.journal.runIndex} ${job.index} ${address}`;
		if (!matched.has(place)) matched.set(place, copies.get(digestOf(address))?.pop());
		const [, messageId, isCertain] = matched.get(place) ?? [];
		if (!messageId) continue;
		job.adopt({ accepted: isCertain ? [address] : [], uncertain: isCertain ? [] : [address] });
		if (job.isFinished && job.progress.accepted.length === 0) job.progress.messageId = messageId;
		item.isEditorRepeat = true;
	}
}

function sentCopies(sending: Sending, job: SendJob): Copy[] {
	const { accepted, uncertain, messageId, serverMessageId = messageId } = job.progress;
	const digestOf = digests(sending, job);
	return [
		...accepted.map((address): Copy => [digestOf(address), serverMessageId, true]),
		...uncertain.map((address): Copy => [digestOf(address), messageId, false]),
	];
}

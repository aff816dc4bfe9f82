import { setImmediate } from 'node:timers/promises';
import type { IBinaryData } from 'n8n-workflow';

import { MailError, toMailError } from '../../mail/errors';
import { SendJob } from '../../mail/send/SendJob';
import type { Draft, GroupItems, ItemInput, ReadDraft } from './draft';
import { finishDraft, hintsOn } from './finishDraft';
import { type Keys, readKey, settleKeys } from './idempotencyKey';
import { ItemFiles } from './ItemFiles';
import { assertAllowed, readTestRecipient, redirectedForTest } from './recipients';
import type { Preview, Result } from './result';
import type { Sending } from './sending';

/** How long items are read before the event loop gets to run. */
const SLICE_MS = 10;
/** Items that need the mailbox are read this many at once, so that they share its round trips. */
const AT_ONCE_FROM_MAILBOX = 50;

export interface ReadyItem extends Pick<Draft, 'isAutomaticReply' | 'hints' | 'change'> {
	job: SendJob;
	keys?: Keys;
	/** The email goes to the Test Recipient, so it uses no key and counts towards no limit. */
	isTest: boolean;
	/** An earlier run in the editor has sent it, or may have. */
	isEditorRepeat?: boolean;
	/** What a dry run has made of it. */
	rehearsal?: { preview: Preview; file: IBinaryData };
}

/** An item that is left out, or whose email went in an earlier try. `error` makes it invalid. */
type NoEmail = { result: Result; error?: MailError };
type ItemPlace = Pick<ItemInput, 'index' | 'group'>;

/** One for each item of the output. */
export type PreparedItem = ItemPlace & (ReadyItem | NoEmail);

/** Whether a failure to read an item is no fault of that item, so that it may not be skipped. */
export function stopsRun({ category, code }: MailError): boolean {
	// An expression that throws for one item is `UNEXPECTED`.
	return !['input', 'message', 'server'].includes(category) && code !== 'UNEXPECTED';
}

/** Reads and checks every item, and sends nothing. */
export async function prepareItems(
	sending: Sending,
	readDraft: ReadDraft,
	groupItems?: GroupItems,
): Promise<PreparedItem[]> {
	const { host, parameters, journal, mailbox } = sending;
	const given = host.getInputData();
	const inputOf = (index: number): ItemInput => {
		const { json, binary } = given[index];
		const ofItem = parameters(index);
		const files = new ItemFiles(host, index, binary, ofItem);
		return { ...ofItem, sending, index, json, files };
	};
	const read = async ({ index, group }: ItemPlace): Promise<ReadyItem | NoEmail> => {
		const done = journal.resultOf(index);
		if (done) return { result: done };
		try {
			const input = { ...inputOf(index), group };
			const draft = await readDraft(input);
			if ('skipped' in draft) return { result: skipped(draft.skipped, draft.reason) };
			return await readItem(draft, input);
		} catch (thrown) {
			const error = toMailError(thrown);
			return { result: skipped(error.message, 'invalid'), error };
		}
	};

	const places: ItemPlace[] = groupItems
		? (await groupItems(inputOf, given.length)).map((group) => ({ index: group[0], group }))
		: given.map((_, index) => ({ index }));
	const items: PreparedItem[] = [];
	let sliceEnds = performance.now() + SLICE_MS;
	while (items.length < places.length) {
		if (performance.now() > sliceEnds) {
			await setImmediate();
			sliceEnds = performance.now() + SLICE_MS;
		}
		const atOnce = mailbox.isUsed ? AT_ONCE_FROM_MAILBOX : 1;
		const next = places.slice(items.length, items.length + atOnce);
		for (const item of await Promise.all(next.map(read))) {
			const error = 'error' in item && item.error;
			if (error && stopsRun(error) && !host.continueOnFail()) throw error;
			items.push({ ...places[items.length], ...item });
		}
	}

	const emails = items.filter((item) => 'job' in item);
	await settleKeys(sending, emails);
	return items;
}

function skipped(response: string, reason: Result['reason']): Result {
	return { status: 'skipped', messageId: '', to: '', accepted: [], rejected: [], response, reason };
}

async function readItem(draft: Draft, input: ItemInput): Promise<ReadyItem> {
	const { index, sending } = input;
	if (input.isOn('options.dryRun') !== sending.settings.dryRun) {
		const message = `'Dry Run' is on for some items, but off for item ${index}`;
		throw new MailError('INVALID_SETTING', message, {
			advice: 'It holds for the whole run. Separate the items with an If node before this one.',
		});
	}
	const real = await finishDraft(draft, input);
	const keys = await readKey(input, draft, real);
	const testRecipient = readTestRecipient(input);
	const mail = testRecipient ? redirectedForTest(real, testRecipient) : real;
	assertAllowed(mail, sending);

	const progress = sending.journal.progressOf(index, mail.addresses.from[0].address);
	progress.messageId = mail.existing?.messageId || progress.messageId;
	const job = new SendJob(index, mail, progress);
	job.warn(...(draft.warnings ?? []));
	const item = { job, hints: hintsOn(draft, input), isTest: mail !== real };
	const { isAutomaticReply, change } = draft;
	return item.isTest ? item : { ...item, isAutomaticReply, change, keys };
}

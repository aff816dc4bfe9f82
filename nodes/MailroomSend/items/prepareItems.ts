import { setImmediate } from 'node:timers/promises';

import { MailError, toMailError } from '../../mail/errors';
import { SendJob } from '../../mail/send/SendJob';
import type { Draft, ItemInput, ReadDraft } from './draft';
import { finishDraft, hintsOn } from './finishDraft';
import { readKey, settleKeys } from './idempotencyKey';
import { ItemFiles } from './ItemFiles';
import { type Email, isEmail, type Outcome } from './outcome';
import { assertAllowed, readTestRecipient, redirectedForTest } from './recipients';
import type { Result } from './result';
import type { Sending } from './sending';

/** How long items are read before the event loop gets to run. */
const SLICE_MS = 10;
/** Items that need the mailbox are read this many at once, so that they share its round trips. */
const AT_ONCE_FROM_MAILBOX = 50;

/** Whether a failure to read an item is no fault of that item, so that it may not be skipped. */
export function stopsRun({ category, code }: MailError): boolean {
	// An expression that throws for one item is `UNEXPECTED`.
	return !['input', 'message', 'server'].includes(category) && code !== 'UNEXPECTED';
}

/** Reads and checks every item or group, and sends nothing. One that makes no email has its outcome. */
export async function prepareItems(
	sending: Sending,
	readDraft: ReadDraft,
	groups?: number[][],
): Promise<Array<Email | Outcome>> {
	const { host, parameters, journal, mailbox } = sending;
	const given = host.getInputData();
	const read = async (at: number): Promise<Email | Outcome> => {
		const group = groups?.[at];
		const index = group?.[0] ?? at;
		const done = journal.results[index];
		if (done) return { index, result: done };
		try {
			const { json, binary } = given[index];
			const ofItem = parameters(index);
			const files = new ItemFiles(host, index, binary, ofItem);
			const input = { ...ofItem, sending, index, group, json, files };
			const draft = await readDraft(input);
			if ('skipped' in draft) return { index, group, result: skipped(draft.skipped, draft.reason) };
			return await toEmail(draft, input);
		} catch (thrown) {
			const error = toMailError(thrown);
			const blamed = Number(error.details?.item ?? index);
			return { index: blamed, group, result: skipped(error.message, 'invalid'), error };
		}
	};

	const places = [...(groups ?? given).keys()];
	const items: Array<Email | Outcome> = [];
	let sliceEnds = performance.now() + SLICE_MS;
	while (items.length < places.length) {
		if (performance.now() > sliceEnds) {
			await setImmediate();
			sliceEnds = performance.now() + SLICE_MS;
		}
		const atOnce = mailbox.isUsed ? AT_ONCE_FROM_MAILBOX : 1;
		const next = places.slice(items.length, items.length + atOnce);
		for (const item of await Promise.all(next.map(read))) {
			if (item.error && stopsRun(item.error) && !host.continueOnFail()) throw item.error;
			items.push(item);
		}
	}
	await settleKeys(sending, items.filter(isEmail));
	return items;
}

function skipped(response: string, reason: Result['reason']): Result {
	return { status: 'skipped', messageId: '', to: '', accepted: [], rejected: [], response, reason };
}

async function toEmail(draft: Draft, input: ItemInput): Promise<Email> {
	const { index, group, sending } = input;
	if (input.isOn('options.dryRun') !== sending.dryRun) {
		const message = `'Dry Run' is on for some items, but off for item ${index}`;
		throw new MailError('INVALID_SETTING', message, {
			advice: 'It holds for the whole run. Separate the items with an If node before this one.',
		});
	}
	const real = await finishDraft(draft, input);
	const testRecipient = readTestRecipient(input);
	const mail = testRecipient ? redirectedForTest(real, testRecipient) : real;
	assertAllowed(mail, sending);

	const progress = sending.journal.progressOf(index, mail.addresses.from[0].address);
	progress.messageId = mail.existing?.messageId || progress.messageId;
	const { isAutomaticReply, change, warnings = [] } = draft;
	const facts = { group, hints: hintsOn(draft, input), isTest: mail !== real };
	const email = Object.assign(new SendJob(index, mail, progress), facts);
	email.warn(...warnings);
	// A test has its key read too, as a fault in that would stop the real run.
	const key = await readKey(input, draft, real);
	return email.isTest ? email : Object.assign(email, key, { isAutomaticReply, change });
}

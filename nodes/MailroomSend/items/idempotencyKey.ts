import { hash } from 'node:crypto';

import { contentDigest, type OutgoingMail, recipientsOf } from '../../mail/compose/outgoingMail';
import { digest } from '../../mail/digest';
import { MailError } from '../../mail/errors';
import { KeyLedger } from '../../mail/send/keys/KeyLedger';
import type { SendJob } from '../../mail/send/SendJob';
import { n8nStore } from '../../shared/n8n/n8nStore';
import { readText } from '../../shared/parameters/readValue';
import type { Draft, ItemInput, KeySource } from './draft';
import type { Journal } from './Journal';
import type { Sending } from './sending';

const PARAMETER = 'options.idempotencyKey';

export interface Keys {
	key?: string;
	/** The key is the option Idempotency Key. */
	isTyped?: boolean;
	/** The key that 0.2.0 gave this email, where that was another. */
	formerKey?: string;
	/** For an email that is answered only once: a digest of what this answer says. */
	answer?: string;
}

type KeyedEmail = { job: SendJob; keys?: Keys };

/** The option Idempotency Key. Empty where there is none. */
export function readTypedKey({ get, gaveNothing }: ItemInput, hasDefault = false): string {
	const key = readText(get(PARAMETER));
	if (!gaveNothing(PARAMETER) || (key === '' && hasDefault)) return key;
	throw new MailError('INVALID_INPUT', "The expressions in 'Idempotency Key' give nothing", {
		advice: 'The key would not tell this email from others. Check the fields that they name.',
	});
}

/** Users' databases hold hashes of these keys, so they must stay as they are. */
export async function readKey(input: ItemInput, draft: Draft, mail: OutgoingMail): Promise<Keys> {
	const { keySource } = draft;
	const given = draft.key ?? readTypedKey(input, keySource !== undefined);
	if (given) return { key: given, isTyped: draft.key === undefined };
	if (!keySource || input.sending.isInEditor) return {};

	const { id, isOnce, former } = keySource;
	const key = `${id} ${recipientList(recipientsOf(mail))}`;
	const content = await contentOf(keySource, mail);
	const formerRecipients = former?.recipients?.map(({ address }) => address) ?? recipientsOf(mail);
	const formerKey = former && `${former.id} ${recipientList(formerRecipients)}`;
	return isOnce ? { key, formerKey, answer: content } : { key: `${key} ${content}`, formerKey };
}

function recipientList(addresses: string[]): string {
	return [...new Set(addresses.map((address) => address.toLowerCase()))].sort().join(' ');
}

async function contentOf({ files = [] }: KeySource, mail: OutgoingMail): Promise<string> {
	const parts = [contentDigest(mail)];
	for (const file of files) parts.push(hash('sha256', await file.read()));
	return parts.join(' ');
}

/** Gives each job its key as the ledger stores it. The emails come in the order of their items. */
export async function settleKeys(
	{ host, journal, settings }: Sending,
	emails: KeyedEmail[],
): Promise<void> {
	const stored = (key: string): string =>
		JSON.stringify([settings.saveTo === 'drafts' ? 'draft' : 'mail', key]);
	const former = new Map<SendJob, string>();
	for (const { job, keys: { key, formerKey, answer } = {} } of emails) {
		job.key = key ? stored(key) : journal.retryKey(job.index);
		if (!key) continue;
		// An execution's different answers are numbered, so a redelivery repeats none, whatever it says.
		const ordinal = answer ? journal.ordinal(digest(key, 20), job.index, digest(answer, 20)) : 1;
		if (ordinal > 1) job.key = stored(`${key} #${ordinal}`);
		else if (formerKey && formerKey !== key) former.set(job, stored(formerKey));
	}
	assertKeysNotShared(journal, emails);

	// An email that 0.2.0 has answered keeps that key, so that it is not answered again.
	if (former.size === 0) return;
	const ledger = new KeyLedger(n8nStore(host), [...former.values()]);
	for (const [job, key] of former) if (await ledger.find(key)) job.key = key;
}

function recipientsDigest({ mail }: SendJob): string {
	return digest(recipientList(recipientsOf(mail)), 12);
}

/** Only one email goes under a key, so the other recipients would silently get none. */
function assertKeysNotShared({ usedKeys, runIndex }: Journal, emails: KeyedEmail[]): void {
	const firstWith = new Map<string, SendJob>();
	for (const { job } of emails) {
		if (!job.key) continue;
		const first = firstWith.get(job.key) ?? job;
		firstWith.set(job.key, first);
		const recipients = recipientsDigest(job);
		if (recipientsDigest(first) !== recipients)
			throw shared(`Items ${first.index} and ${job.index}`);
		const [pass, earlier] = usedKeys[digest(job.key, 16)] ?? [runIndex];
		if (pass !== runIndex && earlier !== recipients) throw shared('Two passes of the loop');
	}
}

function shared(who: string): MailError {
	const message = `${who} have the same 'Idempotency Key', but different recipients`;
	return new MailError('INVALID_SETTING', message, {
		advice:
			'Nothing more was sent. Switch the key to Expression, and put in it what differs for each email, as in invoice-{{ $json.number }}.',
	});
}

/** For the later passes of a loop. A key whose email failed stays free for another address. */
export function noteUsedKeys({ journal }: Sending, emails: KeyedEmail[]): void {
	for (const { job, keys } of emails) {
		if (!keys?.isTyped || !job.isFinished || job.error) continue;
		journal.usedKeys[digest(job.key!, 16)] ??= [journal.runIndex, recipientsDigest(job)];
	}
}

/** Call after sending. A repeated item is held back quietly, but a different one gets a warning. */
export function warnOfSharedKeys(jobs: SendJob[]): void {
	const keyed = jobs.filter(({ key }) => key);
	const wasSent = (job: SendJob): boolean => job.progress.accepted.length > 0;
	const holders = new Map<string | undefined, SendJob>();
	for (const job of [...keyed.filter(wasSent), ...keyed]) {
		if (!holders.has(job.key)) holders.set(job.key, job);
	}
	for (const job of keyed.filter((one) => one.earlier.accepted.length > 0 && !wasSent(one))) {
		const holder = holders.get(job.key)!;
		if (holder === job || contentDigest(holder.mail) === contentDigest(job.mail)) continue;
		job.warn(
			`Item ${holder.index} has the same idempotency key, but other content. Only one of the two emails is sent`,
		);
	}
}

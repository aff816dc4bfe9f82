import { hash } from 'node:crypto';

import { contentDigest, type OutgoingMail, recipientsOf } from '../../mail/compose/outgoingMail';
import { MailError } from '../../mail/errors';
import { KeyLedger } from '../../mail/send/keys/KeyLedger';
import type { SendJob } from '../../mail/send/SendJob';
import { n8nStore } from '../../shared/n8n/n8nStore';
import { emptyExpression, expressionsIn } from '../../shared/parameters/expressions';
import type { Draft, ItemInput, KeySource } from './draft';
import type { Sending } from './sending';
import { requireText } from './text';

const PARAMETER = 'options.idempotencyKey';
const MISSING: unknown[] = [undefined, NaN];

interface Keys {
	/** As the ledger stores it. Users' databases hold hashes of this text. */
	key?: string;
	/** The key that 0.2.0 gave this email, where that was another. */
	formerKey?: string;
}

export interface KeyedMail extends Keys {
	index: number;
	mail: OutgoingMail;
}

export async function readKey(input: ItemInput, draft: Draft, mail: OutgoingMail): Promise<Keys> {
	const { settings, isInEditor } = input.sending;
	const stored = (key: string): string =>
		JSON.stringify([settings.saveTo === 'drafts' ? 'draft' : 'mail', key]);
	if (draft.key) return { key: stored(draft.key) };

	const { keySource } = draft;
	const typed = requireText(input.get(PARAMETER), 'Idempotency Key').trim();
	if (typed !== '' || !keySource) checkExpressions(input, typed);
	if (typed !== '') return { key: stored(typed) };
	if (!keySource || isInEditor) return {};

	const key = stored(await defaultKey(keySource, mail));
	if (!keySource.former) return { key };
	const { id, recipients } = keySource.former;
	const addresses = recipients?.map(({ address }) => address) ?? recipientsOf(mail);
	const formerKey = stored(`${id} ${recipientList(addresses)}`);
	return formerKey === key ? { key } : { key, formerKey };
}

function recipientList(addresses: string[]): string {
	return [...new Set(addresses.map((address) => address.toLowerCase()))].sort().join(' ');
}

async function defaultKey(
	{ id, isOnce, files = [] }: KeySource,
	mail: OutgoingMail,
): Promise<string> {
	const parts = [id, recipientList(recipientsOf(mail))];
	if (!isOnce) {
		parts.push(contentDigest(mail));
		for (const file of files) parts.push(hash('sha256', await file.read()));
	}
	return parts.join(' ');
}

/** n8n writes a missing field as nothing, so `invoice-{{ $json.number }}` would be a shared key. */
function checkExpressions({ sending: { host, node }, index }: ItemInput, key: string): void {
	const expressions = expressionsIn(node, PARAMETER);
	// Evaluating is slow, and the key itself shows what a single expression gave.
	const isMissing = (code: string): boolean =>
		expressions.length > 1 && MISSING.includes(host.evaluateExpression(`{{${code}}}`, index));
	const culprit = emptyExpression(node, PARAMETER, key) ?? expressions.find(isMissing);
	if (culprit === undefined) return;
	const message = `The expression {{${culprit}}} in 'Idempotency Key' gives nothing`;
	throw new MailError('INVALID_INPUT', message, {
		advice:
			"The key would not tell this email from others. Check the field that it names. End an optional part with ?? ''.",
	});
}

/** An email that 0.2.0 has answered keeps that key, so that it is not answered again. */
export async function preferFormerKeys({ host }: Sending, emails: KeyedMail[]): Promise<void> {
	const formerKeys = emails.flatMap(({ formerKey }) => formerKey ?? []);
	if (formerKeys.length === 0) return;
	const ledger = new KeyLedger(n8nStore(host), formerKeys, { patienceMs: 0 });
	for (const email of emails) {
		if (email.formerKey && (await ledger.lookUp(email.formerKey, [])).row) {
			email.key = email.formerKey;
		}
	}
}

/** Only one email goes under a key, so the other recipients would silently get none. */
export function assertKeysNotShared(emails: KeyedMail[]): void {
	const firstWith = new Map<string, KeyedMail>();
	for (const email of emails) {
		if (!email.key) continue;
		const first = firstWith.get(email.key);
		if (!first) firstWith.set(email.key, email);
		else if (recipientList(recipientsOf(first.mail)) !== recipientList(recipientsOf(email.mail))) {
			throw new MailError(
				'INVALID_SETTING',
				`Items ${first.index} and ${email.index} have the same 'Idempotency Key', but different recipients`,
				{
					advice:
						'Nothing was sent. Switch the key to Expression, and put in it what differs for each email, as in invoice-{{ $json.number }}.',
				},
			);
		}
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

import { hash } from 'node:crypto';

import { contentDigest, type OutgoingMail, recipientsOf } from '../../mail/compose/outgoingMail';
import { digest } from '../../mail/digest';
import { MailError } from '../../mail/errors';
import { callerOf } from '../../shared/n8n/sleepingExecutions';
import { readText } from '../../shared/parameters/readValue';
import type { Draft, ItemInput } from './draft';
import type { Email } from './outcome';
import type { Sending } from './sending';

const PARAMETER = 'options.idempotencyKey';
const OTHER_CONTENT = 'has the same idempotency key, but other content. Only one is sent';

/** The option Idempotency Key. Empty where there is none. */
export function readTypedKey({ get, gaveNothing }: ItemInput, hasDefault = false): string {
	const key = readText(get(PARAMETER));
	if (!gaveNothing(PARAMETER) || (key === '' && hasDefault)) return key;
	throw new MailError('INVALID_INPUT', "The expressions in 'Idempotency Key' give nothing", {
		advice: 'The key would not tell this email from others. Check the fields that they name.',
	});
}

/** Users' databases hold hashes of these keys, so they must stay as they are. */
export async function readKey(
	input: ItemInput,
	{ key: own, keySource }: Draft,
	mail: OutgoingMail,
): Promise<Partial<Email>> {
	const given = own ?? readTypedKey(input, keySource !== undefined);
	if (given) return { key: given, hasTypedKey: own === undefined };
	if (!keySource || input.sending.isInEditor) return {};

	const { id, isOnce, former, files = [] } = keySource;
	const key = `${id} ${recipientList(recipientsOf(mail))}`;
	let content = contentDigest(mail);
	for (const file of files) content += ` ${hash('sha256', await file.read())}`;
	const formerRecipients = former?.recipients?.map(({ address }) => address) ?? recipientsOf(mail);
	const formerKey = former && `${former.id} ${recipientList(formerRecipients)}`;
	if (isOnce) return { key, formerKey, answer: digest(content, 20) };
	return { key: `${key} ${content}`, formerKey };
}

function recipientList(addresses: string[]): string {
	return [...new Set(addresses.map((address) => address.toLowerCase()))].sort().join(' ');
}

/** Gives each key the form in which the ledger stores it. The emails come in their items' order. */
export async function settleKeys(sending: Sending, emails: Email[]): Promise<void> {
	const { journal, saveTo, nodeTag } = sending;
	const stored = (key: string): string =>
		JSON.stringify([saveTo === 'drafts' ? 'draft' : 'mail', key]);
	const former: Array<{ email: Email; key: string }> = [];
	for (const email of emails) {
		const { key, formerKey, answer, index, mail } = email;
		email.key = key ? stored(key) : journal.retryKey(index);
		if (!key) continue;
		if (!mail.existing?.messageId) email.keyScope = nodeTag;
		// An execution's different answers are numbered, so a redelivery repeats none, whatever it says.
		const ordinal = answer ? journal.ordinal(digest(key, 20), index, answer) : 1;
		if (ordinal > 1) email.key = stored(`${key} #${ordinal}`);
		else if (formerKey && formerKey !== key) former.push({ email, key: stored(formerKey) });
	}
	checkSharedKeys(sending, emails);

	// An email that 0.2.0 has answered keeps that key, so that it is not answered again.
	const ledger = sending.ledgerFor(former);
	for (const { email, key } of former) if (await ledger?.find(key)) email.key = key;
	await refuseSecondAnswers(sending, emails);
}

/**
 * Each call of a sub-workflow is a new execution, so its answers cannot be numbered. One that differs
 * from an earlier call's may be a further answer, or the first one worded anew by a retry.
 */
async function refuseSecondAnswers(sending: Sending, emails: Email[]): Promise<void> {
	const caller = callerOf(sending.host)?.executionId;
	const answers = caller && !sending.dryRun ? emails.filter(({ answer }) => answer) : [];
	const ledger = sending.ledgerFor(answers);
	if (!ledger) return;
	for (const email of answers) {
		const [anyAnswer, thisAnswer] = [
			`${email.key} ${caller}`,
			`${email.key} ${caller} ${email.answer}`,
		];
		const isFurther = (await ledger.find(anyAnswer)) && !(await ledger.find(thisAnswer));
		if (isFurther && (await ledger.find(email.key!))) email.fault = answeredBefore();
		else for (const key of [anyAnswer, thisAnswer]) ledger.record(key, { isSent: true });
	}
	await ledger.close();
}

function answeredBefore(): MailError {
	const message = 'An earlier call of this sub-workflow has sent another answer to this email';
	return new MailError('INVALID_INPUT', message, {
		advice:
			"To send each, set 'Idempotency Key' to what tells them apart, such as {{ $json.id }}-{{ $json.number }}. To send only the first, set it to {{ $json.id }}.",
	});
}

function recipientsDigest({ mail }: Email): string {
	return digest(recipientList(recipientsOf(mail)), 12);
}

/** Only one email goes under a key, so other recipients or other content would be lost in silence. */
function checkSharedKeys({ journal: { usedKeys, runIndex } }: Sending, emails: Email[]): void {
	const firstWith = new Map<string, Email>();
	for (const email of emails) {
		if (!email.key) continue;
		const [pass, recipients, content] = usedKeys[digest(email.key, 16)] ?? [runIndex];
		if (pass !== runIndex) {
			if (recipients !== recipientsDigest(email)) throw shared('Two passes of the loop');
			if (content !== contentDigest(email.mail))
				email.warn(`An earlier pass of the loop ${OTHER_CONTENT}`);
		}
		const first = firstWith.get(email.key);
		if (!first) firstWith.set(email.key, email);
		else if (recipientsDigest(first) !== recipientsDigest(email)) {
			throw shared(`Items ${first.index} and ${email.index}`);
		} else if (contentDigest(first.mail) !== contentDigest(email.mail)) {
			email.warn(`Item ${first.index} ${OTHER_CONTENT}`);
		}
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
export function noteUsedKey({ journal }: Sending, email: Email): void {
	if (!email.hasTypedKey || !email.isFinished || email.error) return;
	const digests = [recipientsDigest(email), contentDigest(email.mail)] as const;
	journal.usedKeys[digest(email.key!, 16)] ??= [journal.runIndex, ...digests];
}

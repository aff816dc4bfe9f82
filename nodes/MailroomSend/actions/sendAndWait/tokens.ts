import { makeToken } from '../../../mail/answers/token';
import { REQUESTS, type Rules } from '../../../mail/answers/waits';
import { contentDigest, recipientsOf } from '../../../mail/compose/outgoingMail';
import { digest } from '../../../mail/digest';
import { KeyLedger } from '../../../mail/send/keys/KeyLedger';
import type { Store } from '../../../mail/store/Store';
import { deliveryKeys } from '../../../shared/n8n/deliveryKeys';
import { n8nStore } from '../../../shared/n8n/n8nStore';
import { instanceSettings } from '../../../shared/n8n/sleepingExecutions';
import { readText } from '../../../shared/parameters/readValue';
import type { Draft, ItemInput } from '../../items/draft';
import { editorKey } from '../../items/editorHold';
import { finishDraft } from '../../items/finishDraft';
import { readTypedKey } from '../../items/idempotencyKey';
import { readTestRecipient } from '../../items/recipients';

const ONLY_A_TEST = "Only the 'Test Recipient' was asked, and not the real recipients";
const OLD_KEY =
	'Version 0.3.0 used this key, and did not record the request. If that has changed, give it a new key';

/**
 * Two runs that give a request the same token share one email, and so its answer. Where a later run
 * comes to the same token, there is a `key`, under which that run sends nothing.
 */
export async function nameRequest(
	draft: Draft,
	input: ItemInput,
	{ approvers }: Rules,
	seed: string,
): Promise<{ token: string; key?: string; warning?: string }> {
	const { host, node, nodeTag, journal } = input.sending;
	const tokenFrom = (...source: unknown[]): string =>
		makeToken(instanceSettings().hmacSignatureSecret, nodeTag, ...source);
	const unique = { token: tokenFrom([seed, input.index]) };
	if (readTestRecipient(input)) return { ...unique, warning: ONLY_A_TEST };
	const key = readTypedKey(input);
	if (key && !approvers) return { token: tokenFrom(key), key };
	// An agent that repeats a call must ask again.
	if (node.type.endsWith('Tool')) return unique;
	if (key && (await isOldApprovalKey(n8nStore(host), key, tokenFrom(key)))) {
		return { token: tokenFrom(key, draft.subject, draft.body.content), key, warning: OLD_KEY };
	}

	const inEditor = key ? undefined : await editorKey(input, draft);
	const delivery = deliveryOf(input);
	if (!key && !inEditor && !delivery) return unique;
	const content = await requestDigest(draft, input, approvers);
	if (inEditor) return { token: tokenFrom(inEditor, content) };
	// Within one execution, a repeated request is a new one.
	const source = key || [delivery, journal.ordinal(digest([delivery, content], 20), input.index)];
	const token = tokenFrom(source, content);
	return { token, key: `request ${token}` };
}

/** A question with the Response Type Reply uses a key as 0.3.0's approvals did, but leaves a request's row. */
async function isOldApprovalKey(store: Store, key: string, replyToken: string): Promise<boolean> {
	if (!(await new KeyLedger(store, []).find(JSON.stringify(['mail', key])))) return false;
	return !(await store.getOne(REQUESTS + replyToken));
}

/** The same in each attempt at the email that Mailroom Trigger delivered. */
function deliveryOf({ sending: { host, received }, index }: ItemInput): string | undefined {
	const keys = deliveryKeys(host);
	const all = Object.values(keys);
	if (all.length <= 1) return all[0];
	const ofItem = received.allOf(index).flatMap(({ json }) => keys[readText(json.id)] ?? []);
	return ofItem.length === 1 ? ofItem[0] : undefined;
}

async function requestDigest(draft: Draft, input: ItemInput, approvers = ''): Promise<string> {
	const mail = await finishDraft(draft, input);
	// Inline images get a new Content-ID each time, so the message counts as it was written.
	const parts = [approvers, mail.addresses.to, recipientsOf(mail)];
	parts.push(contentDigest({ ...mail, body: draft.body }));
	for (const file of mail.files) parts.push(digest(await file.read(), 32));
	return digest(parts, 32);
}

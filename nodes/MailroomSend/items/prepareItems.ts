import { setImmediate } from 'node:timers/promises';

import { type MailError, toMailError } from '../../mail/errors';
import type { Address } from '../../mail/message';
import { SendJob } from '../../mail/send/SendJob';
import { readText } from '../../shared/parameters/readValue';
import { checkAddress } from './addressList';
import type { ReadDraft } from './draft';
import { finishDraft } from './finishDraft';
import { readKey } from './idempotencyKey';
import { ItemFiles } from './ItemFiles';
import type { Sending } from './sending';

const TURN_MS = 10;

/** A row is a mail to send, or is left out for a reason, or cannot be sent. */
export type PreparedItem = { job: SendJob } | { skipped: string } | { invalid: MailError };

/** Reads and checks every item, and sends nothing. */
export async function prepareItems(
	sending: Sending,
	readDraft: ReadDraft,
): Promise<PreparedItem[]> {
	const { host, parameters, journal, nodeTag } = sending;
	const accountAddress = addressOfAccount(sending);
	const rows: PreparedItem[] = [];
	let turnEnds = performance.now() + TURN_MS;
	for (const [index, { json }] of host.getInputData().entries()) {
		if (performance.now() > turnEnds) {
			await setImmediate();
			turnEnds = performance.now() + TURN_MS;
		}
		try {
			const get = parameters(index);
			const files = new ItemFiles(host, index, readText(get('options.attachmentDirectory')));
			const input = { json, get, files, accountAddress, nodeTag };
			const draft = await readDraft(input);
			if ('skipped' in draft) {
				rows.push(draft);
				continue;
			}
			const mail = await finishDraft(draft, input);
			const key = readKey(sending, index, draft, mail) ?? journal.retryKey(index);
			const progress = journal.progressOf(index, mail.addresses.from[0].address);
			rows.push({ job: new SendJob(index, mail, progress, key) });
		} catch (error) {
			const invalid = toMailError(error);
			if (invalid.category === 'settings' && !host.continueOnFail()) throw invalid;
			rows.push({ invalid });
		}
	}
	return rows;
}

function addressOfAccount({ account: { login } }: Sending): Address | undefined {
	const signIn = login.type === 'popBeforeSmtp' ? login.pop3.login : login;
	try {
		return 'user' in signIn ? checkAddress({ name: '', address: signIn.user }, 'User') : undefined;
	} catch {
		return undefined;
	}
}

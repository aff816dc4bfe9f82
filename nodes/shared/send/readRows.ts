import { setImmediate } from 'node:timers/promises';
import type { IDataObject, IExecuteFunctions } from 'n8n-workflow';

import { MailError, toMailError } from '../../mail/errors/MailError';
import { type OutgoingMail, recipientsOf } from '../../mail/message/compose/outgoingMail';
import type { Address } from '../../mail/message/message';
import { Job } from '../../mail/send/delivery/Job';
import { checkAddress } from '../../mail/send/input/addressList';
import { requireText } from '../../mail/send/input/text';
import { readText } from '../parameters/readValue';
import type { Draft, ItemInput, ReadDraft } from './draft';
import { finishDraft } from './finishDraft';
import { ItemFiles } from './ItemFiles';
import type { Sending } from './sending';

const TURN_MS = 10;

/** A row is a mail to send, or is left out for a reason, or cannot be sent. */
export type Row = { job: Job } | { skipped: string } | { invalid: MailError };

/** Reads and checks every item, and sends nothing. */
export async function readRows(sending: Sending, readDraft: ReadDraft): Promise<Row[]> {
	const { host, parameters, journal, nodeTag } = sending;
	const accountAddress = addressOfAccount(sending);
	const rows: Row[] = [];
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
			const key = ownKey(host, input, draft, mail);
			const progress = journal.progressOf(index, mail.addresses.from[0].address);
			const stored =
				key && JSON.stringify([sending.settings.saveTo === 'drafts' ? 'draft' : 'mail', key]);
			rows.push({ job: new Job(index, mail, progress, stored || journal.retryKey(index)) });
		} catch (error) {
			const invalid = toMailError(error);
			if (invalid.category === 'settings' && !host.continueOnFail()) throw invalid;
			rows.push({ invalid });
		}
	}
	return rows;
}

function ownKey(
	host: IExecuteFunctions,
	{ get }: ItemInput,
	draft: Draft,
	mail: OutgoingMail,
): string {
	const key = requireText(get('options.idempotencyKey'), 'Idempotency Key').trim();
	if (key !== '') return key;
	if (!draft.answers) {
		const { idempotencyKey } = Object(host.getNode().parameters.options) as IDataObject;
		if (!/^=.*\{\{/s.test(readText(idempotencyKey))) return '';
		throw new MailError('INVALID_INPUT', "The expression in 'Idempotency Key' gives nothing", {
			advice: 'Without a key the email could go twice. Check the field that the expression names.',
		});
	}
	if (host.getMode() === 'manual') return '';
	const recipients = recipientsOf(mail).map((address) => address.toLowerCase());
	return [draft.answers, ...recipients.sort()].join(' ');
}

function addressOfAccount({ account: { login } }: Sending): Address | undefined {
	const signIn = login.type === 'popBeforeSmtp' ? login.pop3.login : login;
	try {
		return 'user' in signIn ? checkAddress({ name: '', address: signIn.user }, 'User') : undefined;
	} catch {
		return undefined;
	}
}

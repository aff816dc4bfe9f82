import type { IBinaryData } from 'n8n-workflow';

import type { MailError } from '../../mail/errors';
import { type Address, formatAddress } from '../../mail/message';
import { SendJob } from '../../mail/send/SendJob';
import type { Draft } from './draft';
import type { Result } from './result';
import type { Sending } from './sending';

const EDITOR_REPEAT =
	'An identical email went in the editor, and a run there has since failed, been stopped or skipped an email';

/** An item that has passed every check. */
export interface Email extends SendJob, Pick<Draft, 'isAutomaticReply' | 'hints' | 'change'> {
	group?: number[];
	/** It goes to the Test Recipient, so it uses no key and counts towards no limit. */
	isTest: boolean;
	/** Its key is the option Idempotency Key. */
	hasTypedKey?: boolean;
	/** The key that 0.2.0 gave it. */
	formerKey?: string;
	/** Where the received email is answered only once: a digest of what this answer says. */
	answer?: string;
	/** An earlier run in the editor has sent it, or may have. */
	isEditorRepeat?: boolean;
	/** What a dry run has made of it. */
	rehearsal?: { preview: Result['preview']; file: IBinaryData };
}

/** What has become of an item, or of a group of items that make one email. */
export interface Outcome {
	/** The item that an error names. */
	index: number;
	group?: number[];
	result: Result;
	/** Absent for an item that never became an email. */
	email?: Email;
	/** The item's own failure. */
	error?: MailError;
	/** The run ended before this item was through. */
	isLeftOver?: boolean;
}

export function isEmail(item: Email | Outcome): item is Email {
	return item instanceof SendJob;
}

export function indexesOf({ index, group }: Outcome): number[] {
	return group ?? [index];
}

export function outcomeOf(email: Email, sending: Sending): Outcome {
	const { index, group, error, doubt, progress, mail, rehearsal } = email;
	const status = statusOf(email, sending);
	const repeat = email.isEditorRepeat ? EDITOR_REPEAT : 'The idempotency key was used before';
	const response = status === 'alreadySent' ? repeat : progress.response;
	if (doubt && email.allowsUnknown) email.warn(doubt.message);
	const result: Result = {
		...(rehearsal && { preview: rehearsal.preview }),
		status,
		messageId: progress.serverMessageId ?? progress.messageId,
		to: addressList(mail.addresses.to),
		accepted: progress.accepted,
		rejected: email.refusals.map(({ address, reply }) => ({
			address,
			code: reply.code,
			response: reply.text,
		})),
		response: error && status !== 'partial' ? error.message : response,
		...(status === 'skipped' && error && { reason: reasonFor(email) }),
		...(progress.warnings.length > 0 && { warnings: progress.warnings }),
	};
	const isLeftOver = !email.isFinished && status !== 'dryRun';
	return { index, group, result, email, error, isLeftOver };
}

function reasonFor({ fault }: SendJob): Result['reason'] {
	if (!fault) return 'refused';
	return fault.code === 'REPLY_LIMIT' ? 'loopGuard' : 'invalid';
}

function statusOf(job: SendJob, { dryRun, saveTo }: Sending): Result['status'] {
	if (job.uncertain.length > 0) return 'unknown';
	if (dryRun && !job.isFinished) return 'dryRun';
	if (job.accepted.length === 0) return 'skipped';
	if (job.error || !job.isFinished) return 'partial';
	if (job.progress.accepted.length === 0) return 'alreadySent';
	return saveTo === 'drafts' ? 'draft' : 'sent';
}

export function addressList(addresses: Address[]): string {
	return addresses.map(formatAddress).join(', ');
}

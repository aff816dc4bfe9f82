import { textPartOf } from '../../mail/compose/composeMail';
import type { OutgoingMail } from '../../mail/compose/outgoingMail';
import type { MailError } from '../../mail/errors';
import { type Address, formatAddress } from '../../mail/message';
import type { SendJob } from '../../mail/send/SendJob';
import type { PreparedItem, ReadyItem } from './prepareItems';
import type { Preview, Result } from './result';
import type { SendSettings } from './sending';

export interface ItemOutcome {
	/** The input items that it stands for. */
	indexes: number[];
	/** The one of them that an error names. */
	index: number;
	result: Result;
	/** Absent for an item that never became an email. */
	ready?: ReadyItem;
	/** The item's own failure. */
	error?: MailError;
	/** The run ended before this item was through. */
	isLeftOver?: boolean;
}

export function outcomeOf(item: PreparedItem, settings: SendSettings): ItemOutcome {
	const { index, group } = item;
	const outcome = 'job' in item ? outcomeOfEmail(item, settings) : item;
	if (!group) return { ...outcome, index, indexes: [index] };
	outcome.result.rows = group.length;
	return { ...outcome, index: Number(outcome.error?.details?.item ?? index), indexes: group };
}

function outcomeOfEmail(
	ready: ReadyItem,
	settings: SendSettings,
): Omit<ItemOutcome, 'index' | 'indexes'> {
	const { job } = ready;
	const { error, progress, mail } = job;
	const status = statusOf(job, settings);
	const repeat = ready.isEditorRepeat
		? 'An identical email went in the editor, and a run there has since failed, been stopped or skipped an email'
		: 'The idempotency key was used before';
	const response = status === 'alreadySent' ? repeat : progress.response;
	if (job.doubt && job.allowsUnknown) job.warn(job.doubt.message);
	const result: Result = {
		...(ready.rehearsal && { preview: ready.rehearsal.preview }),
		status,
		messageId: progress.serverMessageId ?? progress.messageId,
		to: addressList(mail.addresses.to),
		accepted: progress.accepted,
		rejected: job.refusals.map(({ address, reply }) => ({
			address,
			code: reply.code,
			response: reply.text,
		})),
		response: error && status !== 'partial' ? error.message : response,
		...(status === 'skipped' && error && { reason: reasonFor(job) }),
		...(progress.warnings.length > 0 && { warnings: progress.warnings }),
	};
	const isLeftOver = !job.isFinished && status !== 'dryRun';
	return { result, ready, error, isLeftOver };
}

function reasonFor({ fault }: SendJob): Result['reason'] {
	if (!fault) return 'refused';
	return fault.code === 'REPLY_LIMIT' ? 'loopGuard' : 'invalid';
}

function statusOf(job: SendJob, { dryRun, saveTo }: SendSettings): Result['status'] {
	if (job.uncertain.length > 0) return 'unknown';
	if (dryRun && !job.isFinished) return 'dryRun';
	if (job.accepted.length === 0) return 'skipped';
	if (job.error || !job.isFinished) return 'partial';
	if (job.progress.accepted.length === 0) return 'alreadySent';
	return saveTo === 'drafts' ? 'draft' : 'sent';
}

function addressList(addresses: Address[]): string {
	return addresses.map(formatAddress).join(', ');
}

export async function previewOf(mail: OutgoingMail): Promise<Preview> {
	const { addresses, subject, body, files } = mail;
	return {
		from: addressList(addresses.from),
		to: addressList(addresses.to),
		cc: addressList(addresses.cc),
		bcc: addressList(addresses.bcc),
		subject,
		message: await textPartOf(body),
		attachments: files.map(({ fileName }) => fileName).join(', '),
	};
}

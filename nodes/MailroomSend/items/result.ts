import type { MailError } from '../../mail/errors';
import { formatAddress } from '../../mail/message';
import type { SendJob } from '../../mail/send/SendJob';
import type { PreparedItem } from './prepareItems';
import type { SendSettings } from './sending';

export type Status =
	'sent' | 'partial' | 'skipped' | 'alreadySent' | 'dryRun' | 'unknown' | 'draft';

/** The output item. Workflows rely on these names. */
export type Result = {
	status: Status;
	messageId: string;
	to: string;
	accepted: string[];
	rejected: Array<{ address: string; code: number; response: string }>;
	response: string;
	warnings?: string[];
};

export interface ItemOutcome {
	index: number;
	result: Result;
	/** The row's own failure. */
	error?: MailError;
	/** The run ended before this row was through. */
	isLeftOver: boolean;
}

export function outcomeOf(row: PreparedItem, index: number, settings: SendSettings): ItemOutcome {
	if (!('job' in row)) {
		const error = 'invalid' in row ? row.invalid : undefined;
		const response = 'invalid' in row ? row.invalid.message : row.skipped;
		const result: Result = {
			status: 'skipped',
			messageId: '',
			to: '',
			accepted: [],
			rejected: [],
			response,
		};
		return { index, result, error, isLeftOver: false };
	}
	const { job } = row;
	const { error, progress } = job;
	const status = statusOf(job, settings);
	const response =
		status === 'alreadySent' ? 'The idempotency key was used before' : progress.response;
	const result: Result = {
		status,
		messageId: progress.serverMessageId ?? progress.messageId,
		to: job.mail.addresses.to.map(formatAddress).join(', '),
		// A key does not tell whom its earlier mail went to.
		accepted: progress.accepted,
		rejected: job.refusals.map(({ address, reply }) => ({
			address,
			code: reply.code,
			response: reply.text,
		})),
		response: error && status !== 'partial' ? error.message : response,
		...(progress.warnings.length > 0 && { warnings: progress.warnings }),
	};
	return { index, result, error, isLeftOver: !job.isFinished && status !== 'dryRun' };
}

function statusOf(job: SendJob, { dryRun, saveTo }: SendSettings): Status {
	if (job.uncertain.length > 0) return 'unknown';
	if (dryRun && !job.isFinished) return 'dryRun';
	if (job.accepted.length === 0) return 'skipped';
	if (job.error || !job.isFinished) return 'partial';
	if (job.progress.accepted.length === 0) return 'alreadySent';
	return saveTo === 'drafts' ? 'draft' : 'sent';
}

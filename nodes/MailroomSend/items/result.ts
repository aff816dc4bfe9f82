/** The output item. Workflows rely on these names. */
export type Result = {
	status: 'sent' | 'partial' | 'skipped' | 'alreadySent' | 'dryRun' | 'unknown' | 'draft';
	messageId: string;
	to: string;
	accepted: string[];
	rejected: Array<{ address: string; code: number; response: string }>;
	response: string;
	reason?: 'empty' | 'invalid' | 'refused' | 'loopGuard';
	preview?: Record<'from' | 'to' | 'cc' | 'bcc' | 'subject' | 'message' | 'attachments', string>;
	/** For a report: how many items the email covers. */
	rows?: number;
	warnings?: string[];
};

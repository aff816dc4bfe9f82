import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { HEADERS_ONLY, WITHHELD } from '../../../mail/mailbox/download';
import { freeMail } from '../../../mail/mailbox/rawMail';
import type { MailReader } from '../../../mail/mailbox/take';
import { type ReadOutcome, receiveBatch } from '../../../shared/emailItem/receiveItems';
import type { ReceiveSettings } from '../../../shared/emailItem/settings';

/** What is kept of a mail until the run ends. Its bytes are let go with each batch. */
export interface TakenMail {
	uid: string;
	flags: string[];
	items: INodeExecutionData[];
	/** A mail that the server withheld may well be sound, so nothing is ever done to it. */
	outcome: ReadOutcome | 'withheld';
}

export function itemReader(
	host: IExecuteFunctions,
	settings: ReceiveSettings,
	skips: MailReader<TakenMail>['skips'],
): MailReader<TakenMail> {
	return {
		parse: settings.parse,
		maxBytes: settings.maxBytes,
		// The Body Text filter needs the body, also where the item is to leave it out.
		headersOnly: settings.headersOnly && !settings.filter.body,
		skips,
		async read(mails, limit): Promise<TakenMail[]> {
			if (settings.headersOnly) for (const mail of mails) mail.incomplete ??= HEADERS_ONLY;
			const received = await receiveBatch(host, mails, settings, limit);
			for (const { mail } of received) freeMail(mail);
			return received.map(({ mail, items, outcome }) => ({
				uid: mail.entry.uid,
				flags: mail.entry.flags,
				items,
				outcome: mail.incomplete === WITHHELD ? 'withheld' : outcome,
			}));
		},
	};
}

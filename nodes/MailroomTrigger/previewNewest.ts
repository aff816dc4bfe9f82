import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { downloadMails } from '../mail/mailbox/download';
import { openMailbox } from '../mail/mailbox/openMailbox';
import { selectMails, toSearchQuery } from '../mail/mailbox/select';
import { connectionContext } from '../shared/account/connectionContext';
import { readMailboxAccount } from '../shared/account/readAccount';
import { readNamedFolder } from '../shared/parameters/folderField';
import { readItemSettings, triggerItems } from './triggerItems';

/** A test in the editor. It touches neither the ledger nor the mail on the server. */
export async function previewNewest(host: IExecuteFunctions): Promise<INodeExecutionData[]> {
	const settings = readItemSettings(host);
	if (settings.onUnreadable === 'delete') settings.onUnreadable = 'skip';
	const { filter, parse, maxBytes, trace } = settings;
	const mailbox = await openMailbox(
		await readMailboxAccount(host, 0),
		readNamedFolder(host.getNodeParameter('folder', 0, 'INBOX'), 'Folder'),
		connectionContext(host, { trace, signal: host.getExecutionCancelSignal() }),
		{ readOnly: true },
	);
	try {
		const newestFirst = (await mailbox.search(toSearchQuery(filter))).reverse();
		for await (const page of selectMails(mailbox, newestFirst, filter, parse)) {
			for (const entry of page) {
				for await (const mail of downloadMails(mailbox, [entry], maxBytes)) {
					const { items } = await triggerItems(host, [{ mail, attempt: 1 }], settings);
					if (items.length > 0) return items;
				}
			}
		}
	} finally {
		// Unlike dropping the link, this takes back the read mark that a POP3 server may have set.
		await mailbox.close().catch(() => mailbox.abort());
	}
	host.addExecutionHints({
		message: 'No email matches yet. Send one to this mailbox and test again.',
		location: 'outputPane',
	});
	return [];
}

import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { downloadMails } from '../mail/mailbox/download';
import { openMailbox } from '../mail/mailbox/openMailbox';
import { screenMails, Selection } from '../mail/mailbox/select';
import { connectionContext } from '../shared/account/connectionContext';
import { readMailboxAccount } from '../shared/account/readAccount';
import { refuseEmptyFilters } from '../shared/emailItem/readFilter';
import { readMailboxFolder } from '../shared/parameters/folderField';
import type { GetParameter } from '../shared/parameters/readValue';
import { readFlag } from './readTriggerParameters';
import { readItemSettings, triggerItems } from './triggerItems';

/** A test in the editor. It touches neither the ledger nor the email on the server. */
export async function previewNewest(host: IExecuteFunctions): Promise<INodeExecutionData[]> {
	const settings = readItemSettings(host);
	if (settings.onUnreadable === 'delete') settings.onUnreadable = 'skip';
	const { parse, maxBytes, trace } = settings;
	const account = await readMailboxAccount(host, 0);
	const get: GetParameter = (name, fallback) => host.getNodeParameter(name, 0, fallback);
	refuseEmptyFilters(host.getNode(), get, false);
	const flag = readFlag(get, account);
	const filter = {
		...settings.filter,
		...(flag && { withFlags: [flag, ...(settings.filter.withFlags ?? [])] }),
	};
	const mailbox = await openMailbox(
		account,
		readMailboxFolder(get('folder', 'INBOX'), account),
		connectionContext(host, { trace, signal: host.getExecutionCancelSignal() }),
		{ readOnly: true },
	);
	try {
		const selection = Selection.search(mailbox, filter, true);
		for (let next; (next = await selection.take(1, parse)).length > 0;) {
			for await (const mail of downloadMails(mailbox, next, maxBytes)) {
				if ((await screenMails([mail], filter, parse)).matching.length === 0) continue;
				const { items } = await triggerItems(host, [{ mail, attempt: 1 }], settings);
				if (items.length > 0) return items;
			}
		}
	} finally {
		// Unlike dropping the link, this takes back the read mark that a POP3 server may have set.
		await mailbox.close().catch(() => mailbox.abort());
	}
	host.addExecutionHints({
		message: `No email matches yet. ${flag ? 'Flag one in this folder' : 'Send one to this mailbox'} and test again.`,
		location: 'outputPane',
	});
	return [];
}

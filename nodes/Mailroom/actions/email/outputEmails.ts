import type { INodeExecutionData } from 'n8n-workflow';
import pMap from 'p-map';

import { downloadBatch, inBatches } from '../../../mail/mailbox/download';
import type { FoundMail } from '../../../mail/mailbox/findByMessageId';
import { emailNotFound } from '../../../mail/mailbox/locate';
import { receiveBatch } from '../../../shared/emailItem/receiveItems';
import { readReceiveSettings, type ReceiveSettings } from '../../../shared/emailItem/settings';
import { hintUnreadable } from '../../../shared/emailItem/unreadable';
import type { ActionRun, InputItem } from '../ActionRun';
import { groupBy } from '../groupBy';
import { readTargets, type Target } from '../readTarget';
import { byFolder, type Located, locateTargets } from './locateTargets';

const MAILS_AT_ONCE = 8;

export interface Request extends Target {
	settings: ReceiveSettings;
}

/** One email that one input item is to get. */
export interface Wanted extends InputItem, FoundMail {
	settings: ReceiveSettings;
}

export async function locateRequests(run: ActionRun): Promise<Array<Located<Request>>> {
	const requests = await run.readItems((item) => {
		const settings = readReceiveSettings(item.get, run.host.getTimezone());
		return readTargets(item).map((target) => ({ ...target, settings }));
	});
	return await locateTargets(run, requests, 'read');
}

/** Downloads each email once, and outputs its items in the order of `all`. */
export async function outputEmails(run: ActionRun, all: Wanted[]): Promise<void> {
	const items = new Map<Wanted, INodeExecutionData[]>();
	const unreadable = { flag: 0, skip: 0 };

	for (const { connection, folder, targets } of byFolder(all)) {
		for (const alike of groupBy(targets, ({ settings }) => settings.maxBytes)) {
			const options = { maxBytes: alike[0].settings.maxBytes };
			const askers = groupBy(alike, ({ entry }) => entry.uid);
			const askersOf = new Map(askers.map((same) => [same[0].entry, same]));

			for (const entries of inBatches([...askersOf.keys()], options)) {
				const batch = entries.flatMap((entry) => askersOf.get(entry)!);
				await run.attempt(batch, async () => {
					const mailbox = await connection.mailbox(folder, 'read');
					const mails = await downloadBatch(mailbox, entries, options);
					const mailOf = new Map(mails.map((mail) => [mail.entry.uid, mail]));
					await pMap(
						batch,
						(wanted) =>
							run.attempt([wanted], async () => {
								const mail = mailOf.get(wanted.entry.uid);
								if (!mail) throw emailNotFound(mailbox.place, `UID ${wanted.entry.uid}`);
								const [received] = await receiveBatch(run.host, [mail], wanted.settings);
								const fate = received.items.length > 0 ? 'flag' : 'skip';
								if (received.outcome === 'unreadable') unreadable[fate]++;
								items.set(wanted, received.items);
							}),
						{ concurrency: MAILS_AT_ONCE },
					);
				});
			}
		}
	}
	for (const wanted of all) run.output(wanted.index, items.get(wanted) ?? []);
	for (const fate of ['flag', 'skip'] as const) hintUnreadable(run.host, unreadable[fate], fate);
}

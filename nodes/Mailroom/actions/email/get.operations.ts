import pMap from 'p-map';

import { downloadBatch, inBatches } from '../../../mail/mailbox/download';
import { emailNotFound, type FoundMail } from '../../../mail/mailbox/locate';
import { findThreads } from '../../../mail/mailbox/thread';
import { imapOnly } from '../../../shared/account/fields';
import { outputField } from '../../../shared/emailItem/fields';
import { parseOptions } from '../../../shared/emailItem/optionFields';
import {
	hintUnreadable,
	type ReceivedMail,
	receiveItems,
} from '../../../shared/emailItem/receiveItems';
import { readReceiveSettings, type ReceiveSettings } from '../../../shared/emailItem/settings';
import { readFolderList } from '../../../shared/parameters/folderField';
import { textField } from '../../../shared/parameters/plainFields';
import { type ActionRun, groupBy, type Operation } from '../ActionRun';
import { type Located, locateTargets } from './locateTargets';
import { findByFields, readTargets, type Target, targetFields } from './readTarget';

const MAILS_AT_ONCE = 8;

type Request = Located<Target & { settings: ReceiveSettings }>;

/** One email that one input item is to get. */
type Wanted = Request & FoundMail & Partial<Pick<ReceivedMail, 'items' | 'fate'>>;

async function locateRequests(run: ActionRun): Promise<Request[]> {
	const requests = await run.readItems((item) => {
		const settings = readReceiveSettings(item.get, run.host.getTimezone());
		return readTargets(item).map((target) => ({ ...target, settings }));
	});
	return await locateTargets(requests, 'read');
}

/** Downloads each email once, and outputs its items in the order of `all`. */
async function outputEmails(run: ActionRun, all: Wanted[]): Promise<void> {
	for (const alike of groupBy(all, ({ folder, settings }) => [folder, settings.maxBytes])) {
		const [{ connection, folder, settings }] = alike;
		const askers = groupBy(alike, ({ entry }) => entry.uid);
		const askersOf = new Map(askers.map((same) => [same[0].entry, same]));

		for (const entries of inBatches([...askersOf.keys()], settings)) {
			const batch = entries.flatMap((entry) => askersOf.get(entry)!);
			await run.attempt(batch, async () => {
				const mailbox = await connection.mailbox(folder, 'read');
				const mails = await downloadBatch(mailbox, entries, settings);
				const mailOf = new Map(mails.map((mail) => [mail.entry.uid, mail]));
				const receive = async (wanted: Wanted): Promise<void> => {
					const mail = mailOf.get(wanted.entry.uid);
					if (!mail) throw emailNotFound(mailbox.place, `UID ${wanted.entry.uid}`);
					const [{ items, fate }] = await receiveItems(run.host, [mail], wanted.settings);
					Object.assign(wanted, { items, fate });
				};
				await pMap(batch, (wanted) => run.attempt([wanted], () => receive(wanted)), {
					concurrency: MAILS_AT_ONCE,
				});
			});
		}
	}
	for (const { index, items = [] } of all) run.output(index, items);
	hintUnreadable(run.host, all);
}

export const get: Operation = {
	name: 'Get',
	value: 'get',
	action: 'Get an email',
	description: 'Read one email by its UID or Message-ID, with its attachments',
	fields: targetFields([outputField], parseOptions, findByFields),
	async run(run) {
		const requests = await locateRequests(run);
		const wanted = requests.flatMap((one) => one.entries.map((entry) => ({ ...one, entry })));
		await outputEmails(run, wanted);
	},
};

async function getThreads(run: ActionRun): Promise<void> {
	const wanted: Wanted[] = [];
	const others = ({ get }: Request): string[] => readFolderList(get('options.otherFolders'));
	for (const requests of groupBy(await locateRequests(run), (one) => [one.folder, others(one)])) {
		const [{ connection, folder }] = requests;
		await run.attempt(requests, async () => {
			const starts = requests.map(({ entries }) => entries[0]);
			const threads = await findThreads(connection, folder, starts, others(requests[0]));
			for (const [position, request] of requests.entries()) {
				for (const found of threads[position]) wanted.push({ ...request, ...found });
			}
		});
	}
	await outputEmails(run, wanted);
}

const otherFoldersOption = textField('otherFolders', 'Other Folders', {
	placeholder: 'e.g. Sent, Projects/2026',
	description:
		"Where to look beside the email's own folder, separated by commas. If empty: the inbox, Sent, Archive and All Mail.",
});

export const getThread: Operation = {
	name: 'Get Thread',
	value: 'getThread',
	action: 'Get the thread of an email',
	description: 'Read the whole conversation of an email, oldest first, with your own replies',
	displayOptions: imapOnly,
	fields: targetFields([outputField], [otherFoldersOption, ...parseOptions], findByFields),
	run: getThreads,
};

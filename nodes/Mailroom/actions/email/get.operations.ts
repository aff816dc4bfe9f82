import type { INodeExecutionData, INodeProperties } from 'n8n-workflow';
import pMap from 'p-map';

import { downloadBatch, inBatches } from '../../../mail/mailbox/download';
import type { FoundMail } from '../../../mail/mailbox/findByMessageId';
import { emailNotFound } from '../../../mail/mailbox/locate';
import { findThreads } from '../../../mail/mailbox/thread';
import { imapOnly } from '../../../shared/account/fields';
import { outputField } from '../../../shared/emailItem/fields';
import { parseOptions } from '../../../shared/emailItem/optionFields';
import { receiveBatch } from '../../../shared/emailItem/receiveItems';
import { readReceiveSettings, type ReceiveSettings } from '../../../shared/emailItem/settings';
import { type Fate, hintUnreadable } from '../../../shared/emailItem/unreadable';
import { readFolderList } from '../../../shared/parameters/folderField';
import { choiceField, textField } from '../../../shared/parameters/plainFields';
import type { ActionRun, InputItem } from '../ActionRun';
import { groupBy } from '../groupBy';
import type { Operation } from '../operation';
import { byFolder, locateTargets, type Place } from './locateTargets';
import { readTargets, type Target } from './readTarget';
import { emailOptionsField, sourceFolderField, uidField } from './targetFields';

const MAILS_AT_ONCE = 8;

type Request = Target & { settings: ReceiveSettings };

/** One email that one input item is to get. */
type Wanted = Request & FoundMail;

function readingFields(furtherOptions: INodeProperties[] = []): INodeProperties[] {
	return [
		choiceField('findBy', 'Find By', {
			options: [
				{ name: 'UID', value: 'uid' },
				{ name: 'Message-ID', value: 'messageId' },
			],
		}),
		{ ...uidField, displayOptions: { show: { findBy: ['uid'] } } },
		textField('messageId', 'Message-ID', {
			placeholder: 'e.g. <1042@example.com>',
			description: 'With or without angle brackets',
			hint: "Leave empty to use the input item's Message-ID",
			displayOptions: { show: { findBy: ['messageId'] } },
		}),
		{
			...sourceFolderField,
			hint: 'Leave empty for the folder of the received email. A Message-ID is then looked for in all folders.',
		},
		outputField,
		emailOptionsField([...furtherOptions, ...parseOptions]),
	];
}

async function locateRequests(run: ActionRun): Promise<Array<Request & Place>> {
	const requests = await run.readItems((item) => {
		const settings = readReceiveSettings(item.get, run.host.getTimezone());
		return readTargets(item).map((target) => ({ ...target, settings }));
	});
	return await locateTargets(run, requests, 'read');
}

/** Downloads each email once, and outputs its items in the order of `all`. */
async function outputEmails(run: ActionRun, all: Wanted[]): Promise<void> {
	const results = new Map<Wanted, { items: INodeExecutionData[]; fate?: Fate }>();
	const groups = byFolder(all).flatMap((group) => groupBy(group, (one) => one.settings.maxBytes));
	for (const alike of groups) {
		const [{ connection, folder, settings }] = alike;
		const options = { maxBytes: settings.maxBytes };
		const askers = groupBy(alike, ({ entry }) => entry.uid);
		const askersOf = new Map(askers.map((same) => [same[0].entry, same]));

		for (const entries of inBatches([...askersOf.keys()], options)) {
			const batch = entries.flatMap((entry) => askersOf.get(entry)!);
			await run.attempt(batch, async () => {
				const mailbox = await connection.mailbox(folder, 'read');
				const mails = await downloadBatch(mailbox, entries, options);
				const mailOf = new Map(mails.map((mail) => [mail.entry.uid, mail]));
				const receive = async (wanted: Wanted): Promise<void> => {
					const mail = mailOf.get(wanted.entry.uid);
					if (!mail) throw emailNotFound(mailbox.place, `UID ${wanted.entry.uid}`);
					const [{ items, fate }] = await receiveBatch(run.host, [mail], wanted.settings);
					results.set(wanted, { items, fate });
				};
				await pMap(batch, (wanted) => run.attempt([wanted], () => receive(wanted)), {
					concurrency: MAILS_AT_ONCE,
				});
			});
		}
	}
	for (const wanted of all) run.output(wanted.index, results.get(wanted)?.items ?? []);
	hintUnreadable(run.host, [...results.values()]);
}

export const get: Operation = {
	name: 'Get',
	value: 'get',
	action: 'Get an email',
	description: 'Read one email by its UID or Message-ID, with its attachments',
	fields: readingFields(),
	async run(run) {
		const requests = await locateRequests(run);
		const wanted = requests.flatMap((one) => one.entries.map((entry) => ({ ...one, entry })));
		await outputEmails(run, wanted);
	},
};

function otherFolders({ get }: InputItem): string[] {
	return readFolderList(get('options.otherFolders'));
}

async function getThreads(run: ActionRun): Promise<void> {
	const wanted: Wanted[] = [];
	for (const inFolder of byFolder(await locateRequests(run))) {
		const [{ connection, folder }] = inFolder;
		for (const requests of groupBy(inFolder, (request) => otherFolders(request).join('\n'))) {
			await run.attempt(requests, async () => {
				const starts = requests.map(({ entries }) => entries[0]);
				const threads = await findThreads(connection, folder, starts, otherFolders(requests[0]));
				for (const [position, request] of requests.entries()) {
					for (const found of threads[position]) wanted.push({ ...request, ...found });
				}
			});
		}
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
	fields: readingFields([otherFoldersOption]),
	run: getThreads,
};

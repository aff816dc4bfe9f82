import type { IBinaryData, INodeProperties } from 'n8n-workflow';

import { digest } from '../../../mail/digest';
import type { FolderEnd } from '../../../mail/imap/Destination';
import { DELETED, RECENT, resolveFlags, systemFlag } from '../../../mail/imap/flags';
import type { AccountSession } from '../../../mail/mailbox/AccountSession';
import { Appender, emlForServer, fillsBatch } from '../../../mail/mailbox/Appender';
import { type Import, Importer } from '../../../mail/mailbox/Importer';
import { accountKey } from '../../../mail/net/account';
import { traceOption } from '../../../shared/account/connectionContext';
import { imapOnly } from '../../../shared/account/fields';
import { dateField, optionsField } from '../../../shared/parameters/fields';
import { folderField, readNamedFolder } from '../../../shared/parameters/folderField';
import { choiceField, switchField, textField } from '../../../shared/parameters/plainFields';
import { readChoice, readDate, readList, readText } from '../../../shared/parameters/readValue';
import type { ActionRun, InputItem } from '../ActionRun';
import { groupBy } from '../groupBy';
import type { Operation } from '../operation';
import { inputBinaryField, inputFileField, readInputFile } from './readInputFile';

const fields: INodeProperties[] = [
	folderField('folder', 'Folder', { description: 'The folder that gets the email' }),
	choiceField('source', 'Source', {
		options: [
			{ name: 'Binary File', value: 'binary', description: 'An .eml file of the input item' },
			{ name: 'Text', value: 'text', description: 'Header lines, an empty line, and the body' },
		],
	}),
	{ ...inputFileField, displayOptions: { show: { source: ['binary'] } } },
	textField('eml', 'Email Text', {
		required: true,
		typeOptions: { rows: 8 },
		displayOptions: { show: { source: ['text'] } },
	}),
	optionsField([
		textField('flags', 'Flags', {
			placeholder: 'e.g. Read, Draft',
			description:
				'Read, Answered, Flagged, Draft or keywords, separated by commas. Without this option, a received email keeps its own.',
		}),
		dateField(
			'receivedDate',
			'Received Date',
			'Now if empty. Without this option, a received email keeps its own',
		),
		switchField('skipExisting', 'Skip Existing', {
			description:
				'Whether to leave out an email that the folder has already, by Message-ID and content',
		}),
		traceOption,
	]),
];

export const append: Operation = {
	name: 'Append',
	value: 'append',
	action: 'Append an email to a folder',
	description: 'Store an .eml file in a folder, such as Drafts, without sending it',
	displayOptions: imapOnly,
	fields,
	run: appendItems,
};

interface AppendTask extends InputItem {
	folder: string;
	isText: boolean;
	/** Items with the same key are stored once, and not again by Retry On Fail. */
	key: string;
	details: Omit<Import, 'raw'>;
}

interface ItemImport extends Import {
	index: number;
	key: string;
	importer: Importer;
}

/** A received email's original carries its flags and date (see mailItems.ts). An option replaces them. */
function readDetails(item: InputItem, file: Partial<IBinaryData> = {}): AppendTask['details'] {
	const typed = item.get('options.flags');
	const own = typed === undefined ? readList(file.flags, / /) : [];
	const kept = own.filter((flag) => flag !== DELETED && flag !== RECENT);
	const isSystemFlag = (flag: string): boolean => systemFlag(flag) === flag;
	const date = item.get('options.receivedDate', file.receivedDate);
	return {
		flags: [...resolveFlags(readList(typed)).present, ...kept.filter(isSystemFlag)],
		keywords: kept.filter((flag) => !isSystemFlag(flag)),
		receivedDate: readDate(date, 'Received Date', item.run.host.getTimezone()),
		skipExisting: item.isOn('options.skipExisting'),
	};
}

/** Called as late as possible, so that one batch of files at a time is in memory. */
async function readEml({ run, index, get, isText }: AppendTask): Promise<Buffer> {
	if (!isText) return emlForServer(await readInputFile(run.host, index));
	// Text that is put together from pieces has line ends of both kinds.
	return emlForServer(Buffer.from(`${readText(get('eml'))}\n`.replace(/\r?\n/g, '\r\n')));
}

async function appendItems(run: ActionRun): Promise<void> {
	const tasks = await run.readItems((item) => {
		const folder = readNamedFolder(item.get('folder'), 'Folder', item.index);
		const isText = readChoice(item.get('source'), 'Source', ['binary', 'text']) === 'text';
		const { binary = {} } = run.host.getInputData()[item.index];
		const file = isText ? undefined : binary[inputBinaryField(run.host, item.index)];
		// With One Item per Attachment, each item of an email has its original.
		const email = file?.splitId ?? item.index;
		const key = JSON.stringify([email, accountKey(item.connection.account), folder]);
		return [{ ...item, folder, isText, key, details: readDetails(item, file) }];
	});
	const batch: ItemImport[] = [];
	const importers = new Map<AccountSession, Map<string, Importer>>();
	/** One for each folder, however it is typed, so that its emails stay in order. */
	const importerOf = async ({ connection, folder }: AppendTask): Promise<Importer> => {
		const appender = await Appender.open(connection, folder);
		const ofAccount = importers.get(connection) ?? new Map<string, Importer>();
		const importer = ofAccount.get(appender.folder) ?? new Importer(connection, appender);
		importers.set(connection, ofAccount.set(appender.folder, importer));
		return importer;
	};
	for (const task of tasks) {
		const { index, key, details } = task;
		if (run.changes[key]) {
			run.output(index, [{ json: run.changes[key] }]);
			continue;
		}
		try {
			const raw = await readEml(task);
			batch.push({ ...details, raw, index, key, importer: await importerOf(task) });
		} catch (error) {
			if (!run.host.continueOnFail()) await store(run, batch.splice(0));
			run.fail(index, error);
		}
		if (fillsBatch(batch)) await store(run, batch.splice(0));
	}
	await store(run, batch);
}

async function store(run: ActionRun, all: ItemImport[]): Promise<void> {
	const byEmail = groupBy(all, ({ key }) => key);
	const batch = byEmail.map(([first]) => first);
	// In the node's context, so that a retry looks for these emails before it adds them again.
	const doubts = (run.host.getContext('node').appendsInDoubt ??= {}) as Record<string, FolderEnd>;
	const keyOf = ({ index, importer, raw }: ItemImport): string =>
		`${index} ${importer.appender.folder} ${digest(raw, 64)}`;

	for (const mail of Object.keys(doubts).length > 0 ? batch : []) {
		const key = keyOf(mail);
		mail.inDoubtAfter = doubts[key];
		delete doubts[key];
	}
	for (const mails of groupBy(batch, ({ importer }) => importer)) {
		await mails[0].importer.store(mails);
	}
	// All are recorded before any can stop the node.
	for (const mail of batch) {
		const { key, stored, skipExisting, existed } = mail;
		if (stored) run.changes[key] = { ...stored, ...(skipExisting && { existed }) };
		else if (mail.inDoubtAfter) doubts[keyOf(mail)] = mail.inDoubtAfter;
	}
	for (const items of byEmail) {
		const [{ key, error }] = items;
		for (const { index } of items) {
			if (run.changes[key]) run.output(index, [{ json: run.changes[key] }]);
			else run.fail(index, error);
		}
	}
}

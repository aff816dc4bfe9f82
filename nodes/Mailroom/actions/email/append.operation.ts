import type { IBinaryData, INodeProperties } from 'n8n-workflow';

import { digest } from '../../../mail/digest';
import type { FolderEnd } from '../../../mail/imap/Destination';
import { DELETED, RECENT, resolveFlags, systemFlag } from '../../../mail/imap/flags';
import { Appender, emlForServer, fillsBatch } from '../../../mail/mailbox/Appender';
import { type Import, Importer } from '../../../mail/mailbox/Importer';
import { accountKey } from '../../../mail/net/account';
import { traceOption } from '../../../shared/account/connectionContext';
import { imapOnly } from '../../../shared/account/fields';
import { dateField, optionsField } from '../../../shared/parameters/fields';
import { folderField, readNamedFolder } from '../../../shared/parameters/folderField';
import { choiceField, switchField, textField } from '../../../shared/parameters/plainFields';
import { readChoice, readDate, readList, readText } from '../../../shared/parameters/readValue';
import { type ActionRun, groupBy, type InputItem, type Operation } from '../ActionRun';
import { inputBinaryField, inputFileField, readInputFile } from './readInputFile';

/** With Skip Existing, a batch's look-up takes about ten round trips. */
const LOOKED_UP_AT_ONCE = 250;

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
			description: 'Whether to leave out an email that the folder has already',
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

interface AppendTask extends InputItem, Omit<Import, 'raw'> {
	folder: string;
	isText: boolean;
	/** With One Item per Attachment, each item of an email has its original. */
	isSplit: boolean;
	/** Items with the same key are stored once, and not again by Retry On Fail. */
	key: string;
}

/** One email on its way, with the items that ask for it. */
type Upload = AppendTask & Import & { importer: Importer; askers: InputItem[] };

function readTask(item: InputItem): AppendTask {
	const { get, index, run } = item;
	const folder = readNamedFolder(get('folder'), 'Folder', index);
	const isText = readChoice(get('source'), 'Source', ['binary', 'text']) === 'text';
	const { binary = {} } = run.host.getInputData()[index];
	const file: Partial<IBinaryData> = (!isText && binary[inputBinaryField(run.host, index)]) || {};
	// A received email's original carries its flags and date (see mailItems.ts). An option replaces them.
	const typed = get('options.flags');
	const own = typed === undefined ? readList(file.flags, / /) : [];
	const kept = own.filter((flag) => flag !== DELETED && flag !== RECENT);
	const isSystemFlag = (flag: string): boolean => systemFlag(flag) === flag;
	const date = get('options.receivedDate', file.receivedDate);
	return {
		...item,
		folder,
		isText,
		isSplit: file.splitId !== undefined,
		key: JSON.stringify([file.splitId ?? index, accountKey(item.connection.account), folder]),
		flags: [...resolveFlags(readList(typed)).present, ...kept.filter(isSystemFlag)],
		keywords: kept.filter((flag) => !isSystemFlag(flag)),
		receivedDate: readDate(date, 'Received Date', run.host.getTimezone()),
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
	const tasks = await run.readItems((item) => [readTask(item)]);
	// The items of one email can come in several passes of a loop, which share the node's context.
	const earlier = (run.host.getContext('node').splitAppends ??= {}) as ActionRun['changes'];
	const due = tasks.filter(({ key }) => !run.changes[key] && !earlier[key]);
	const batch: Upload[] = [];
	const importers = new Map<string, Importer>();
	for (const askers of groupBy(due, ({ key }) => key)) {
		const [task] = askers;
		try {
			const raw = await readEml(task);
			const appender = await Appender.open(task.connection, task.folder);
			// One for each folder, however it is typed, so that its emails stay in order.
			const place = `${task.accountId} ${appender.folder}`;
			if (!importers.has(place)) importers.set(place, new Importer(task.connection, appender));
			batch.push({ ...task, raw, askers, importer: importers.get(place)! });
		} catch (error) {
			if (!run.host.continueOnFail()) await store(run, batch.splice(0));
			for (const { index } of askers) run.fail(index, error);
		}
		const most = task.skipExisting ? LOOKED_UP_AT_ONCE : undefined;
		if (fillsBatch(batch, most)) await store(run, batch.splice(0));
	}
	await store(run, batch);
	for (const { index, key, isSplit } of tasks) {
		const json = run.changes[key] ?? earlier[key];
		if (json) run.output(index, [{ json }]);
		if (json && isSplit) earlier[key] = json;
	}
}

async function store(run: ActionRun, batch: Upload[]): Promise<void> {
	// In the node's context, so that a retry looks for these emails before it adds them again.
	const doubts = (run.host.getContext('node').appendsInDoubt ??= {}) as Record<string, FolderEnd>;
	const doubtKey = ({ key, raw }: Upload): string => `${key} ${digest(raw, 64)}`;
	for (const mail of Object.keys(doubts).length > 0 ? batch : []) {
		mail.inDoubtAfter = doubts[doubtKey(mail)];
		delete doubts[doubtKey(mail)];
	}
	for (const mails of groupBy(batch, ({ importer }) => importer.appender.folder)) {
		await mails[0].importer.store(mails);
	}
	// All are recorded before any can stop the node.
	for (const mail of batch) {
		const { key, stored, skipExisting, existed } = mail;
		if (stored) run.changes[key] = { ...stored, ...(skipExisting && { existed }) };
		else if (mail.inDoubtAfter) doubts[doubtKey(mail)] = mail.inDoubtAfter;
	}
	for (const { askers, error } of batch.filter(({ stored }) => !stored)) {
		for (const { index } of askers) run.fail(index, error);
	}
}

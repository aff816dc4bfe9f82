import { hash } from 'node:crypto';
import type { IExecuteFunctions, INodeProperties } from 'n8n-workflow';

import type { NewMail } from '../../../mail/imap/append';
import type { FolderEnd } from '../../../mail/imap/Destination';
import { resolveFlags } from '../../../mail/imap/flags';
import type { AccountConnection } from '../../../mail/mailbox/AccountConnection';
import { Appender, emlForServer, fillsBatch, type Upload } from '../../../mail/mailbox/Appender';
import { traceOption } from '../../../shared/account/connectionContext';
import { imapOnly } from '../../../shared/account/fields';
import { dateField, optionsField } from '../../../shared/parameters/fields';
import { folderField } from '../../../shared/parameters/folderField';
import { readChoice, readDate, readText, readWords } from '../../../shared/parameters/readValue';
import { ActionRun, type InputItem } from '../ActionRun';
import { groupBy } from '../groupBy';
import type { Operation } from '../operation';
import { readRequiredFolder } from '../readParameter';
import { inputFileField, readInputFile } from './readInputFile';

const fields: INodeProperties[] = [
	folderField('folder', 'Folder', { description: 'The folder that gets the email' }),
	{
		displayName: 'Source',
		name: 'source',
		type: 'options',
		default: 'binary',
		options: [
			{ name: 'Binary File', value: 'binary', description: 'An .eml file of the input item' },
			{ name: 'Text', value: 'text', description: 'Header lines, an empty line, and the body' },
		],
	},
	{ ...inputFileField, displayOptions: { show: { source: ['binary'] } } },
	{
		displayName: 'Email Text',
		name: 'eml',
		type: 'string',
		default: '',
		required: true,
		typeOptions: { rows: 8 },
		displayOptions: { show: { source: ['text'] } },
	},
	optionsField([
		{
			displayName: 'Flags',
			name: 'flags',
			type: 'string',
			default: '',
			placeholder: 'e.g. Read, Draft',
			description: 'Flags (Read, Answered, Flagged, Draft) or keywords, separated by commas',
		},
		dateField(
			'receivedDate',
			'Received Date',
			'The time of receipt that the server keeps for the email, or now if empty',
		),
		traceOption,
	]),
];

async function readEml(host: IExecuteFunctions, { index, get }: InputItem): Promise<Buffer> {
	const isText = readChoice(get('source', ''), 'Source', ['binary', 'text']) === 'text';
	if (!isText) return emlForServer(await readInputFile(host, index));
	// Text that is put together from pieces has line ends of both kinds.
	return emlForServer(Buffer.from(`${readText(get('eml', ''))}\n`.replace(/\r?\n/g, '\r\n')));
}

async function appendItems(run: ActionRun): Promise<void> {
	const { host } = run;
	const tasks = await run.readItems((item) => {
		const folder = readRequiredFolder(item, 'folder', 'Folder');
		const flags = resolveFlags(readWords(item.get('options.flags', ''))).present;
		const receivedDate = readDate(
			item.get('options.receivedDate', ''),
			'Received Date',
			host.getTimezone(),
		);
		const read = async (): Promise<NewMail> => ({
			raw: await readEml(host, item),
			flags,
			receivedDate,
		});
		return [{ ...item, folder, read }];
	});
	await appendEmails(run, tasks);
}

export const append: Operation = {
	option: {
		name: 'Append',
		value: 'append',
		action: 'Append an email to a folder',
		description: 'Store an .eml file in a folder, such as Drafts, without sending it',
		displayOptions: imapOnly,
	},
	fields,
	execute: async (host) => await ActionRun.execute(host, appendItems),
};

interface AppendTask extends InputItem {
	folder: string;
	/** Called as late as possible, so that one batch of files at a time is in memory. */
	read(): Promise<NewMail>;
}

interface ItemUpload extends Upload {
	index: number;
	appender: Appender;
}

async function appendEmails(run: ActionRun, tasks: AppendTask[]): Promise<void> {
	const batch: ItemUpload[] = [];
	const appenders = new Map<AccountConnection, Map<string, Appender>>();
	/** One for each folder, however it is typed, so that its emails stay in order. */
	const appenderOf = async (connection: AccountConnection, typed: string): Promise<Appender> => {
		const opened = await Appender.open(connection, typed);
		const ofAccount = appenders.get(connection) ?? new Map<string, Appender>();
		appenders.set(connection, ofAccount);
		if (!ofAccount.has(opened.folder)) ofAccount.set(opened.folder, opened);
		return ofAccount.get(opened.folder)!;
	};
	for (const task of tasks) {
		const { index, connection, folder } = task;
		const json = run.changeMade(String(index));
		if (json) {
			run.output(index, [{ json }]);
			continue;
		}
		try {
			batch.push({ ...(await task.read()), index, appender: await appenderOf(connection, folder) });
		} catch (error) {
			if (!run.host.continueOnFail()) await store(run, batch.splice(0));
			run.fail(index, error);
		}
		if (fillsBatch(batch)) await store(run, batch.splice(0));
	}
	await store(run, batch);
}

async function store(run: ActionRun, batch: ItemUpload[]): Promise<void> {
	// In the node's context, so that a retry looks for these emails before it adds them again.
	const doubts = (run.host.getContext('node').appendsInDoubt ??= {}) as Record<string, FolderEnd>;
	const keyOf = ({ index, appender, raw }: ItemUpload): string =>
		`${index} ${appender.folder} ${hash('sha256', raw)}`;

	for (const mail of Object.keys(doubts).length > 0 ? batch : []) {
		const key = keyOf(mail);
		mail.inDoubtAfter = doubts[key];
		delete doubts[key];
	}
	for (const mails of groupBy(batch, ({ appender }) => appender)) {
		await mails[0].appender.store(mails);
	}
	// All are recorded before any can stop the node.
	for (const mail of batch) {
		if (mail.stored) run.recordChange(String(mail.index), { ...mail.stored });
		if (mail.inDoubtAfter) doubts[keyOf(mail)] = mail.inDoubtAfter;
	}
	for (const { index, stored, error } of batch) {
		if (stored) run.output(index, [{ json: { ...stored } }]);
		else run.fail(index, error);
	}
}

import type { IExecuteFunctions, INodeProperties } from 'n8n-workflow';

import { emlForServer } from '../../../mail/manage/emlForServer';
import type { NewMail } from '../../../mail/transport/imap/append';
import { traceOption } from '../../../shared/account/connectionContext';
import { imapOnly } from '../../../shared/account/fields';
import { folderField } from '../../../shared/folder/folderField';
import { optionsField } from '../../../shared/parameters/collections';
import { readDate } from '../../../shared/parameters/readDate';
import { readFlags } from '../../../shared/parameters/readFlags';
import { readChoice, readText } from '../../../shared/parameters/readValue';
import { ActionRun } from '../../managing/ActionRun';
import type { InputItem } from '../../managing/ActionRun';
import { appendEmails } from '../../managing/appendEmails';
import { readRequiredFolder } from '../../managing/readTarget';
import type { Operation } from '../operation';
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
			placeholder: 'e.g. Seen, Draft',
			description: 'Flags (Seen, Answered, Flagged, Draft) or keywords, separated by commas',
		},
		{
			displayName: 'Received Date',
			name: 'receivedDate',
			type: 'dateTime',
			default: '',
			description: 'The time of receipt that the server keeps for the email. If empty: now.',
		},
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
		const flags = readFlags(item.get('options.flags', ''));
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

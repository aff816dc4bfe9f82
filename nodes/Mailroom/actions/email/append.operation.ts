import type { IExecuteFunctions, INodeProperties } from 'n8n-workflow';

import { emlForServer } from '../../../mail/manage/emlForServer';
import { appendMail } from '../../../mail/transport/imap/append';
import { traceOption } from '../../../shared/account/connectionContext';
import { imapOnly } from '../../../shared/account/fields';
import { folderField } from '../../../shared/folder/folderField';
import { optionsField } from '../../../shared/parameters/collections';
import { readDate } from '../../../shared/parameters/readDate';
import { readChoice, readText } from '../../../shared/parameters/readValue';
import { inputFileField, readInputFile } from './readInputFile';
import { ActionRun } from '../../managing/ActionRun';
import type { InputItem } from '../../managing/ActionRun';
import { readFlags } from '../../../shared/parameters/readFlags';
import { readRequiredFolder } from '../../managing/readTarget';
import type { Operation } from '../operation';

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
	return emlForServer(
		isText ? Buffer.from(`${readText(get('eml', ''))}\n`) : await readInputFile(host, index),
	);
}

async function appendEmails(run: ActionRun): Promise<void> {
	const { host } = run;
	const tasks = await run.readItems((item) => {
		const folder = readRequiredFolder(item, 'folder', 'Folder');
		const flags = readFlags(item.get('options.flags', ''));
		const date = readDate(
			item.get('options.receivedDate', ''),
			'Received Date',
			host.getTimezone(),
		);
		return [{ ...item, folder, flags, date }];
	});
	for (const task of tasks) {
		const { index, connection, flags, date } = task;
		await run.attempt([task], async () => {
			let json = run.changeMade(String(index));
			if (!json) {
				// Read only now, so that one file at a time is in memory.
				const raw = await readEml(host, task);
				const { folder } = await connection.destination(task.folder);
				json = { ...(await appendMail(await connection.imap(), folder, raw, flags, date)) };
				run.recordChange(String(index), json);
			}
			run.output(index, [{ json }]);
		});
	}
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
	execute: async (host) => await ActionRun.execute(host, appendEmails),
};

import { setImmediate } from 'node:timers/promises';

import { normalizeAddress } from '../../mail/address';
import { MAX_FILES, type OutgoingFile, tooManyFiles } from '../../mail/compose/outgoingMail';
import { digest } from '../../mail/digest';
import { MailError, toMailError } from '../../mail/errors';
import type { Address } from '../../mail/message';
import { ColumnReader, defaultColumns, type Fields, fieldsOf } from '../../mail/report/columns';
import { layOutReport, TABLE_MARK } from '../../mail/report/layOutReport';
import { makeTable, type Table, type TableColumn } from '../../mail/report/table';
import { choiceField, textField } from '../../shared/parameters/plainFields';
import { readChoice } from '../../shared/parameters/readValue';
import { readAddresses } from '../items/addressList';
import type { ItemInput } from '../items/draft';
import { readFrom } from '../items/finishDraft';
import { readHeaderValue } from '../items/headers';
import { ItemFields } from '../items/ItemFields';
import type { Sending } from '../items/sending';
import { readBody } from '../items/text';
import { fromField } from './fields';
import type { SendOperation } from './operation';
import { composingOptions } from './options';
import { emailFields } from './sendMany.operation';

const MAX_ITEMS = 100_000;
/** How many items are read before the event loop gets to run. */
const ITEMS_AT_ONCE = 1000;

/** What the reports of one run share. */
interface Run {
	inputOf: (index: number) => ItemInput;
	rows: Fields[];
	columns: ColumnReader;
	/** How many items have no valid recipient, so that any report may lack them. */
	strays: number;
}

const runs = new WeakMap<Sending, Run>();

const HELP: Record<string, string> = {
	to: 'Items with the same recipients make one email. With an expression, each recipient gets only their own rows.',
	subject: '{count} stands for the number of rows',
	message:
		'The table follows the message, or stands where you type {table}. {count} stands for the number of rows.',
};

const columnsField = textField('columns', 'Columns', {
	typeOptions: { rows: 2 },
	placeholder: 'e.g. customer, amount: Amount Due',
	requiresDataPath: 'multiple',
	description:
		'The fields to show, each perhaps with a colon and its heading. If empty, all fields.',
});

export const sendReport: SendOperation = {
	option: {
		name: 'Send Report',
		value: 'sendReport',
		action: 'Send a report or digest with a table of items',
		description: 'Send many items as a table in one email, or in one for each recipient',
	},
	fields: [
		fromField,
		...emailFields
			.filter(({ name }) => name !== 'headers')
			.map((field) => ({ ...field, description: HELP[field.name] ?? field.description }))
			.flatMap((field) => (field.name === 'attachments' ? [columnsField, field] : field)),
	],
	options: [
		textField('totals', 'Totals', {
			placeholder: 'e.g. amount, hours',
			requiresDataPath: 'multiple',
			description: 'The fields whose columns get a sum',
		}),
		choiceField('attachAs', 'Attach As', {
			options: [
				{ name: 'Automatic', value: 'auto', description: 'Excel, only if the table is too long' },
				{ name: 'Excel (XLSX)', value: 'xlsx' },
				{ name: 'CSV', value: 'csv' },
			],
			description: 'The file in which all rows are attached',
		}),
		...composingOptions,
	],

	async groupItems(inputOf, count) {
		if (count === 0) return [];
		if (count > MAX_ITEMS) {
			throw new MailError('INVALID_INPUT', 'Send Report takes at most 100,000 items at a time', {
				advice: 'Filter or summarize the items before this node.',
			});
		}
		const { sending, expressions } = inputOf(0);
		const rows = sending.host.getInputData().map(({ json }) => json);
		const run: Run = { inputOf, rows, columns: new ColumnReader(rows), strays: 0 };
		runs.set(sending, run);
		const varying = ['to', 'cc', 'bcc'].filter((name) => expressions(name).length > 0);
		if (varying.length === 0) return [[...rows.keys()]];

		const groups = new Map<string, number[]>();
		// Reading addresses takes long, and most items repeat those of another.
		const keys = new Map<string, string>();
		for (const index of rows.keys()) {
			if (index % ITEMS_AT_ONCE === ITEMS_AT_ONCE - 1) await setImmediate();
			const input = inputOf(index);
			let key: string;
			try {
				const given = JSON.stringify(varying.map((name) => input.get(name)));
				key = keys.get(given) ?? recipientsKey(input);
				keys.set(given, key);
			} catch (error) {
				// Items with the same fault stay together, and `readDraft` meets the fault again.
				const { isEmpty } = new ItemFields(input.json);
				key = isEmpty ? '' : toMailError(error).message;
				if (!isEmpty) run.strays++;
			}
			if (!groups.get(key)?.push(index)) groups.set(key, [index]);
		}
		return [...groups.values()];
	},

	async readDraft(input) {
		const { get, pieces, sending, group = [] } = input;
		const run = runs.get(sending)!;
		let recipients: Recipients;
		try {
			recipients = readRecipients(input);
		} catch (error) {
			const isEmpty = group.every((index) => new ItemFields(run.rows[index]).isEmpty);
			if (isEmpty && input.expressions('to').length > 0)
				return { skipped: 'The item is empty', reason: 'empty' };
			throw error;
		}
		const table = readTable(input, run);
		// Placeholders count only where they were typed, not in what an expression gave.
		const filledIn = (name: string, place: string): string => {
			const fill = (typed: string): string =>
				typed.replace(/\{count\}/gi, `${table.items.length}`).replace(/\{table\}/gi, place);
			return pieces(name)
				.map(({ text, code }) => (code === undefined ? fill(text) : text))
				.join('');
		};
		const isMarkdown = /^\s*markdown/i.test(String(get('contentType')));
		const message = await readBody(
			get('contentType'),
			filledIn('message', isMarkdown ? `\n\n${TABLE_MARK}\n\n` : TABLE_MARK),
		);
		const attachAs = readChoice(get('options.attachAs'), 'Attach As', ['auto', 'xlsx', 'csv']);
		const warnings = run.strays > 0 ? [strayWarning(run.strays)] : [];
		const attachments = await readAttachments(input, run);
		const { body, files } = await layOutReport(message, table, attachAs, warnings);
		return {
			addresses: {
				...recipients,
				from: readFrom(input),
				replyTo: readAddresses(get('replyTo'), 'Reply To'),
			},
			subject: readHeaderValue(filledIn('subject', '$&'), 'Subject'),
			body: { ...message, ...body },
			files: [...files, ...attachments],
			headers: [],
			hints: hintsOn(table),
			warnings,
		};
	},
};

type Recipients = Record<'to' | 'cc' | 'bcc', Address[]>;

function readRecipients({ get }: ItemInput): Recipients {
	const to = readAddresses(get('to'), 'To Email');
	const cc = readAddresses(get('cc'), 'CC Email');
	const bcc = readAddresses(get('bcc'), 'BCC Email');
	if (to.length + cc.length + bcc.length > 0) return { to, cc, bcc };
	throw new MailError('INVALID_ADDRESS', 'The email has no recipient', {
		advice: "Fill in 'To Email'.",
	});
}

/** The same for the same addresses, whatever their names, letter case and order. */
function recipientsKey(input: ItemInput): string {
	const lists = Object.values(readRecipients(input)).map((list) =>
		[...new Set(list.map(({ address }) => normalizeAddress(address)))].sort(),
	);
	return JSON.stringify(lists);
}

function strayWarning(strays: number): string {
	const left =
		strays === 1 ? '1 row was left out, as it has' : `${strays} rows were left out, as they have`;
	return `This report may be incomplete. ${left} no valid recipient.`;
}

function readTable({ get, group = [] }: ItemInput, { rows, columns: reader }: Run): Table {
	// With Always Output Data, a node that found nothing gives an item without fields.
	const items = group.filter((index) => Object.keys(rows[index]).length > 0);
	if (items.length === 0) return { columns: [], items };
	const named = reader.read(get('columns'), 'Columns');
	const totals = reader.read(get('options.totals'), 'Totals').map(({ field }) => field);
	const fields = fieldsOf(items.map((index) => rows[index]));
	const columns = named.length > 0 ? named : defaultColumns(new Set([...fields, ...totals]));
	const unshown = totals.find((total) => columns.every(({ field }) => field !== total));
	if (unshown === undefined) return makeTable(rows, items, columns, totals);
	throw new MailError('INVALID_SETTING', `"${unshown}" in 'Totals' is not in 'Columns'`, {
		advice: "Add it to 'Columns', or take it out of 'Totals'.",
	});
}

/** A sheet's own total, read as a row, would double the sum. */
function hintsOn({ columns }: Table): string[] {
	const hint = ({ field }: TableColumn): string =>
		`The last row's "${field}" is the sum of the rows above. If that row is a total, filter it out`;
	return columns.filter(({ total }) => total?.endsInSum).map(hint);
}

/** The files of all the group's items. Two with the same name and content are one. */
async function readAttachments(first: ItemInput, { inputOf }: Run): Promise<OutgoingFile[]> {
	if (first.expressions('attachments').length === 0 && !first.get('attachments')) return [];
	const given = first.sending.host.getInputData();
	const seen = new Set<string>();
	const files = new Map<string, OutgoingFile>();
	for (const index of first.group ?? []) {
		try {
			const { get, files: ofItem } = inputOf(index);
			// Items that name the same files need no second look at them.
			const names = [get('attachments'), get('options.attachmentDirectory')];
			const source = digest([names, given[index].binary], 32);
			if (seen.has(source)) continue;
			seen.add(source);
			for (const file of await ofItem.given(get('attachments'))) {
				const twin = files.get(`${file.size} ${file.fileName}`);
				const content = twin ? digest(await file.read(), 32) : '';
				if (twin && content === digest(await twin.read(), 32)) continue;
				files.set(`${content}${file.size} ${file.fileName}`, file);
			}
		} catch (error) {
			const { code, message, advice } = toMailError(error);
			throw new MailError(code, message, { advice, details: { item: index } });
		}
		if (files.size > MAX_FILES) throw tooManyFiles();
	}
	return [...files.values()];
}

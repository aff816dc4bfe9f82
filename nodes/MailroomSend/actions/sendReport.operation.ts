import { setImmediate } from 'node:timers/promises';

import { normalizeAddress } from '../../mail/address';
import { MAX_FILES, type OutgoingFile, tooManyFiles } from '../../mail/compose/outgoingMail';
import { digest } from '../../mail/digest';
import { MailError, toMailError } from '../../mail/errors';
import type { Address } from '../../mail/message';
import { ColumnReader, type Fields, valueOf } from '../../mail/report/columns';
import { layOutReport, TABLE_MARK } from '../../mail/report/layOutReport';
import { makeTable } from '../../mail/report/table';
import { choiceField, textField } from '../../shared/parameters/plainFields';
import type { ItemParameters, Parameters } from '../../shared/parameters/readParameters';
import { readChoice } from '../../shared/parameters/readValue';
import { readAddresses } from '../items/addressList';
import type { Draft, ItemInput, ReadDraft } from '../items/draft';
import { readFrom } from '../items/finishDraft';
import { readHeaderValue } from '../items/headers';
import { ItemFields } from '../items/ItemFields';
import { ItemFiles } from '../items/ItemFiles';
import { sendItems } from '../items/sendItems';
import { readBody } from '../items/text';
import { fromField } from './fields';
import type { CustomOperation } from './operation';
import { composingOptions } from './options';
import { emailFields } from './sendMany.operation';

const MAX_ITEMS = 100_000;
/** How many items are read before the event loop gets to run. */
const ITEMS_AT_ONCE = 1000;
/** The group of the empty items that name no recipient, such as the last rows of a sheet. */
const EMPTY = '';
const COUNT = /\{\{ ?count ?\}\}|\{count\}/gi;
const TABLE = /\{\{ ?table ?\}\}|\{table\}/gi;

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

export const sendReport: CustomOperation = {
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

	async execute(host, parameters) {
		const rows = host.getInputData().map(({ json }) => json);
		if (rows.length > MAX_ITEMS) {
			throw new MailError('INVALID_INPUT', 'Send Report takes at most 100,000 items at a time', {
				advice: 'Filter or summarize the items before this node.',
			});
		}
		const { groups, strays } = await groupByRecipients(rows, parameters);
		const reader = new ColumnReader(rows);
		const read: ReadDraft = async (input) =>
			input.group === groups.get(EMPTY) && input.expressions('to').length > 0
				? { skipped: 'The item is empty', reason: 'empty' }
				: await readReport(input, reader, strays);
		return [await sendItems(host, read, { parameters, groups: [...groups.values()] })];
	},
};

/** The indexes of each email's items. `strays` counts those with data but no valid recipient. */
async function groupByRecipients(
	rows: Fields[],
	parameters: Parameters,
): Promise<{ groups: Map<string, number[]>; strays: number }> {
	const varying = ['to', 'cc', 'bcc'].filter((name) => parameters(0).expressions(name).length > 0);
	const groups = new Map<string, number[]>();
	// Reading addresses takes long, and most items repeat those of another.
	const keys = new Map<string, string>();
	let strays = 0;
	for (const index of rows.keys()) {
		if (index % ITEMS_AT_ONCE === ITEMS_AT_ONCE - 1) await setImmediate();
		let key: string;
		try {
			const given = JSON.stringify(varying.map((name) => parameters(index).get(name)));
			key = keys.get(given) ?? recipientsKey(parameters(index));
			keys.set(given, key);
		} catch (error) {
			// Items with the same fault stay together, and `readReport` meets the fault again.
			key = new ItemFields(rows[index]).isEmpty ? EMPTY : toMailError(error).message;
			if (key !== EMPTY) strays++;
		}
		if (!groups.get(key)?.push(index)) groups.set(key, [index]);
	}
	return { groups, strays };
}

function readRecipients({ get }: ItemParameters): Record<'to' | 'cc' | 'bcc', Address[]> {
	const to = readAddresses(get('to'), 'To Email');
	const cc = readAddresses(get('cc'), 'CC Email');
	const bcc = readAddresses(get('bcc'), 'BCC Email');
	if (to.length + cc.length + bcc.length > 0) return { to, cc, bcc };
	throw new MailError('INVALID_ADDRESS', 'The email has no recipient', {
		advice: "Fill in 'To Email'.",
	});
}

/** The same for the same addresses, whatever their names, letter case and order. */
function recipientsKey(parameters: ItemParameters): string {
	const lists = Object.values(readRecipients(parameters)).map((list) =>
		[...new Set(list.map(({ address }) => normalizeAddress(address)))].sort(),
	);
	return JSON.stringify(lists);
}

function warningsOn(strays: number, blanks: number): string[] {
	const faults = [
		strays === 1 && '1 row was left out, as it has no valid recipient.',
		strays > 1 && `${strays} rows were left out, as they have no valid recipient.`,
		blanks > 0 && `${blanks === 1 ? '1 row has' : `${blanks} rows have`} none of the columns.`,
	];
	return faults.filter(Boolean).map((fault) => `This report may be incomplete. ${fault}`);
}

async function readReport(input: ItemInput, reader: ColumnReader, strays: number): Promise<Draft> {
	const { get, pieces, group = [] } = input;
	const addresses = {
		...readRecipients(input),
		from: readFrom(input),
		replyTo: readAddresses(get('replyTo'), 'Reply To'),
	};
	// With Always Output Data, a node that found nothing gives an item without fields.
	const items = group.filter((index) => Object.keys(reader.rows[index]).length > 0);
	const columns = reader.columnsFor(items, get('columns'), get('options.totals'));
	// Such as the error item of a node that continued.
	const blanks = items.filter((index) =>
		columns.every(({ field }) => valueOf(reader.rows[index], field) === undefined),
	);
	const warnings = warningsOn(strays, blanks.length);
	const table = makeTable(reader.rows, items, columns);
	// Placeholders count only where they were typed, not in what an expression gave.
	const filledIn = (name: string, place: string): string => {
		const fill = (typed: string): string =>
			typed.replace(COUNT, `${items.length}`).replace(TABLE, place);
		return pieces(name)
			.map(({ text, code }) => (code === undefined ? fill(text) : text))
			.join('');
	};
	const isMarkdown = /^\s*markdown/i.test(String(get('contentType')));
	const place = isMarkdown ? `\n\n${TABLE_MARK}\n\n` : TABLE_MARK;
	const message = await readBody(get('contentType'), filledIn('message', place));
	const attachAs = readChoice(get('options.attachAs'), 'Attach As', ['auto', 'xlsx', 'csv']);
	const attachments = await readAttachments(input);
	const { body, files } = await layOutReport(message, table, attachAs, warnings);
	return {
		addresses,
		subject: readHeaderValue(filledIn('subject', '$&'), 'Subject'),
		body: { ...message, ...body },
		files: [...files, ...attachments],
		headers: [],
		hints: table.columns.flatMap(({ total }) => total?.hint ?? []),
		warnings,
	};
}

/** The files of all the group's items. Two with the same name and content are one. */
async function readAttachments(first: ItemInput): Promise<OutgoingFile[]> {
	if (first.expressions('attachments').length === 0 && !first.get('attachments')) return [];
	const { host, parameters } = first.sending;
	const seen = new Set<string>();
	const files = new Map<string, OutgoingFile>();
	for (const index of first.group ?? []) {
		try {
			const ofItem = parameters(index);
			const { binary } = host.getInputData()[index];
			const names = ofItem.get('attachments');
			// Items that name the same files need no second look at them.
			const source = digest([names, ofItem.get('options.attachmentDirectory'), binary], 32);
			if (seen.has(source)) continue;
			seen.add(source);
			for (const file of await new ItemFiles(host, index, binary, ofItem).given(names)) {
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

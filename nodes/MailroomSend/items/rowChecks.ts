import { distance } from 'fastest-levenshtein';
import type { IDataObject, INodeExecutionData } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import { ItemFields, spelling } from './ItemFields';

export const BODY_NAMES = ['message', 'body', 'html', 'text'];
const LIKE_A_BODY_NAME = /message(?!.?id)|body|html|text|content/i;
/** An ID, a number, an address or a URL, which is no message. */
const TOKEN = /^[!-~]*$/;
const ADDRESS = /^[^\s@;,|]+@[^\s@;,|]+$/;

/** The parts that an email cannot do without, each with the names that its field may have. */
const ESSENTIALS = { to: ['to', 'toEmail'], subject: ['subject'], message: BODY_NAMES };

const columnsOfRun = new WeakMap<INodeExecutionData[], string[][]>();

/** Throws where a part of the row's email would be lost. `usedNames` are the fields that are read. */
export function checkRow(row: ItemFields, usedNames: string[], items: INodeExecutionData[]): void {
	const unused = row.except([...usedNames, ...BODY_NAMES]);
	for (const [name] of unused) refuseMistyped(name, row);
	if (!BODY_NAMES.some((name) => row.has(name))) refuseUnreadMessage(unused);
	// An empty cell in a column that other rows fill is an oversight, and would send a blank email.
	for (const [part, names] of Object.entries(ESSENTIALS)) {
		if (row.fills(...names) || !columnsOf(items).includes(names)) continue;
		throw new MailError('INVALID_INPUT', `The field '${part}' is empty, but other items fill it`, {
			advice:
				"Fill it in, or leave the item out. If it may be empty, write the email in the node's own fields, and end that expression with ?? ''.",
		});
	}
}

/** The essentials that are columns of the table: most items have the field, and some fill it. */
function columnsOf(items: INodeExecutionData[]): string[][] {
	if (!columnsOfRun.has(items)) {
		const rows = items.map(({ json }) => new ItemFields(json)).filter((row) => !row.isEmpty);
		const columns = Object.values(ESSENTIALS).filter((names) => {
			const having = rows.filter((row) => names.some((name) => row.has(name)));
			return having.length > rows.length / 2 && having.some((row) => row.fills(...names));
		});
		columnsOfRun.set(items, columns);
	}
	return columnsOfRun.get(items)!;
}

/** A message under a name that we do not know would be lost, and the email go out blank. */
function refuseUnreadMessage(unused: Array<[name: string, value: unknown]>): void {
	const suspects = unused.flatMap(([name, value]) => {
		if (typeof value !== 'string') return [];
		return LIKE_A_BODY_NAME.test(name) || !TOKEN.test(value.trim()) ? `"${name}"` : [];
	});
	if (suspects.length === 0) return;
	throw new MailError('INVALID_INPUT', "The item has no field 'message'", {
		advice: `Its text in ${suspects.slice(0, 10).join(', ')} would not be sent. Rename the field that holds the message to 'message'. To send an email without one, add an empty field of that name.`,
	});
}

/** Only long names are checked, as a short one is a letter away from many real words. */
function refuseMistyped(name: string, row: ItemFields): void {
	const typed = spelling(name);
	const letters = (word: string): string => [...word].sort().join('');
	const meant = ['subject', 'message', 'attachments', 'attachment', 'replyTo'].find(
		(known) =>
			Math.abs(typed.length - known.length) <= 1 &&
			(distance(typed, spelling(known)) === 1 || letters(typed) === letters(spelling(known))) &&
			!row.has(known),
	);
	if (!meant) return;
	throw new MailError('INVALID_INPUT', `The item has a field "${name}", but no '${meant}'`, {
		advice: `Rename it to '${meant}'. If it is no part of the email, remove it from the item.`,
	});
}

/** For an item that gave no recipient. */
export function noRecipientAdvice(json: IDataObject): string {
	const names = new ItemFields(json).filledNames;
	// In a file that was read without its header row, the columns are numbered or named by values.
	const column = names.find(
		(name) => !/^\d+$|@/.test(name) && ADDRESS.test(`${json[name]}`.trim()),
	);
	if (column) {
		const path = /^[a-z_]\w*$/i.test(column) ? `.${column}` : `[${JSON.stringify(column)}]`;
		return `Drag the field "${column}" into 'To Email', which makes it {{ $json${path} }}, and write the email in 'Subject' and 'Message'.`;
	}
	return `Fill in 'To Email', or give the item a field to, cc or bcc. Its filled fields are: ${names.slice(0, 20).join(', ') || 'none'}. If they are not its file's column names, check 'Delimiter' and the header row in the node that reads the file.`;
}

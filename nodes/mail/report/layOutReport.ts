import { randomBytes } from 'node:crypto';

import { alignColumns } from '../compose/alignColumns';
import { textPartOf } from '../compose/composeMail';
import { extractDataImages } from '../compose/inlineImages';
import { PAGE_STYLE } from '../compose/markdown';
import type { Content } from '../compose/outgoingMail';
import { appendHtml } from '../html';
import type { BodyPart } from '../message';
import { type AttachAs, spreadsheetOf } from './spreadsheet';
import { type Table, totalsRow } from './table';
import { asciiHtml, headHtml, tableHtml } from './tableHtml';

/** Stands in a message where the table goes. It is random, so that no item's data can hold it. */
export const TABLE_MARK = `table${randomBytes(12).toString('hex')}`;

/** Gmail clips at 102 KB. The rest is for the transfer encoding, and for the notes below the table. */
const MAX_HTML_BYTES = 90_000;

/**
 * Puts the table into the message, with `notes` below it. A table that Gmail would clip is cut, and
 * attached whole.
 */
export async function layOutReport(
	message: BodyPart,
	table: Table,
	attachAs: AttachAs,
	notes: string[],
): Promise<Content> {
	const { html, text } = await aroundTable(message, table);
	const around = extractDataImages({ contentType: 'text/html', content: html.join('') });
	const room = (MAX_HTML_BYTES - encodedSize(around.body.content)) / (html.length - 1);
	const { markup, shown } = tableHtml(table, room);
	const count = table.items.length;
	const isAttached = count > 0 && (shown < count || attachAs !== 'auto');
	const files = isAttached ? [await spreadsheetOf(table, attachAs)] : [];

	const cut = shown < count ? [cutNote(table, shown, files[0].fileName)] : [];
	const below = [...(count === 0 ? ['There are no rows.'] : cut), ...notes];
	const htmlBlock = markup + below.map(paragraph).join('');
	const textBlock = [tableText(table, shown), ...below].filter(Boolean).join('\n\n');
	const body = {
		contentType: 'text/html',
		content: html.join(htmlBlock),
		text: `${text.join(`\n\n${textBlock}\n\n`).replace(/^\n+/, '').trimEnd()}\n`,
	};
	return { body, files };
}

/** An upper bound on the size in quoted-printable, where a byte beyond ASCII takes three. */
function encodedSize(html: string): number {
	return html.length + 5 * (Buffer.byteLength(html) - html.length);
}

function paragraph(text: string): string {
	return text && `<p style="${PAGE_STYLE}">${asciiHtml(text)}</p>\n`;
}

function cutNote({ columns, items }: Table, shown: number, fileName: string): string {
	const left = items.length - shown;
	const totals = columns.some(({ total }) => total) ? ' The totals cover all rows.' : '';
	return `${left} more ${left === 1 ? 'row is' : 'rows are'} not shown here.${totals} The attached ${fileName} has all ${items.length}.`;
}

/** The message's HTML and text, each split where the table goes. */
async function aroundTable(
	message: BodyPart,
	table: Table,
): Promise<{ html: string[]; text: string[] }> {
	const isHtml = message.contentType === 'text/html';
	let { content } = message;
	let shown = content.includes(TABLE_MARK) ? await textPartOf(message) : '';
	// A mark in a comment or an attribute is no place for the table.
	if (!shown.includes(TABLE_MARK)) {
		content = content.replaceAll(TABLE_MARK, '');
		content = isHtml ? appendHtml(content, TABLE_MARK) : content + TABLE_MARK;
		shown = await textPartOf({ ...message, content });
	}
	const text = shown.split(TABLE_MARK).map((piece) => piece.trim());
	let page = isHtml
		? content.replaceAll(`<p>${TABLE_MARK}</p>`, TABLE_MARK)
		: text.map(paragraph).join(TABLE_MARK);
	if (!/<(html|body)\b/i.test(page)) {
		page = `<!DOCTYPE html>\n<html><head>\n${headHtml(table)}</head><body>\n${page}</body></html>\n`;
	}
	return { html: page.split(TABLE_MARK), text };
}

function tableText(table: Table, shown: number): string {
	const { columns, items } = table;
	if (items.length === 0) return '';
	const rows = items.slice(0, shown).map((_, row) => columns.map(({ texts }) => texts[row]));
	const totals = totalsRow(table);
	return alignColumns(
		[columns.map(({ heading }) => heading), null, ...rows, ...(totals ? [null, totals] : [])],
		columns.map(({ isNumeric }) => isNumeric),
	);
}

import { PAGE_STYLE } from '../compose/markdown';
import { textAsHtml } from '../html';
import { type Table, type TableColumn, totalsRow } from './table';

const WEB_ADDRESS = /^https?:\/\/[^\s<>"\p{C}]+$/iu;
/** Most cells hold nothing that HTML would change, and are written at once. */
const NEEDS_CARE = /[^ -~]|[&<>":]|^ | $| {2}/;
/** More columns do not fit on a phone. */
const NARROW_COLUMNS = 4;
const PADDING = 7;

// No colour is set for text or page, so dark mode can choose them. The greys suit both modes.
// Outlook takes borders only on cells, padding best as an attribute, and no font from outside a table.
const LINE = 'border-top:1px solid #bbb';
const STRONG_LINE = '2px solid #888';
const SHADE = 'background:rgba(128,128,128,.14)';

/** Text as HTML in ASCII, which spares the email a slow transfer encoding. */
export function asciiHtml(text: string): string {
	return textAsHtml(text).replace(/[\xa0-\u{10ffff}]/gu, (one) => `&#${one.codePointAt(0)};`);
}

/** In pixels. Long text may wrap, but not to a word a line. */
function leastWidth({ width }: TableColumn): number {
	return Math.min(7 * width, 48 + 3 * width);
}

/**
 * For mail programs that keep a style sheet. Where a wide table has no room, each row becomes a list
 * of headings and values. `@supports` keeps that from programs with too little CSS for the headings.
 */
export function headHtml({ columns }: Table): string {
	const tableWidth = columns.reduce((sum, column) => sum + leastWidth(column) + 2 * PADDING, 0);
	const cssText = (text: string): string =>
		text.replace(/[^\w ]/gu, (mark) => `\\${mark.codePointAt(0)!.toString(16)} `);
	const headings = columns.map(
		({ heading }, at) =>
			`.item-table td:nth-child(${at + 1})::before{content:"${cssText(heading)}"}\n`,
	);
	const stacked = `<style>@supports (display:flex){@media (max-width:${Math.max(tableWidth, 600)}px){
.item-table,.item-table tbody,.item-table tr{display:block}
.item-table thead,.item-table td:empty,.item-table .label::before{display:none}
.item-table tr{padding:6px;columns:22em;${LINE}}
.item-table td{display:block;break-inside:avoid;padding:1px 0 1px 40%;border:0!important;text-align:left;white-space:normal}
.item-table td::before{float:left;width:62%;margin-left:-66%;font-weight:bold}
.item-table td::after{content:"";display:block;clear:left}
.item-table .label{padding-left:0}
${headings.join('')}}}</style>\n`;
	return `<meta name="viewport" content="width=device-width,initial-scale=1">
<meta name="color-scheme" content="light dark">
<style>@media (max-width:400px){.item-table td,.item-table th{padding:6px 4px;font-size:13px}}</style>
<style>@media (prefers-color-scheme:dark){.item-table td{border-color:#555!important}blockquote{color:inherit!important}}</style>
${columns.length > NARROW_COLUMNS ? stacked : ''}`;
}

/** As many rows as fit into `room` bytes. */
export function tableHtml(table: Table, room: number): { markup: string; shown: number } {
	const { columns, items } = table;
	if (items.length === 0) return { markup: '', shown: 0 };
	const headings = columns.map((column) => {
		const least = columns.length > NARROW_COLUMNS ? `min-width:${leastWidth(column)}px;` : '';
		return `<th scope="col" align="${column.isNumeric ? 'right' : 'left'}" style="${least}border-bottom:${STRONG_LINE}">${asciiHtml(column.heading)}</th>\n`;
	});
	const totals = totalsRow(table)?.map(
		(text, at) =>
			`<td ${columns[at].total ? 'align="right"' : 'class="label"'} nowrap style="font-weight:bold;border-top:${STRONG_LINE}">${asciiHtml(text)}</td>\n`,
	);
	const start = `<div style="overflow-x:auto;margin:1em 0">
<table class="item-table" cellpadding="${PADDING}" cellspacing="0" border="0" style="border-collapse:collapse;${PAGE_STYLE}${columns.length > 2 * NARROW_COLUMNS ? ';font-size:12px' : ''}">
<thead><tr valign="bottom" style="${SHADE}">\n${headings.join('')}</tr></thead>\n<tbody>\n`;
	const end = `${totals ? `<tr style="${SHADE}">\n${totals.join('')}</tr>\n` : ''}</tbody></table></div>\n`;

	const rows: string[] = [];
	room -= start.length + end.length;
	for (let row = 0; row < items.length; row++) {
		// A row that cannot fit is not worth escaping.
		if (columns.some(({ texts }) => texts[row].length > room)) break;
		const html = `<tr valign="top">${columns.map((column) => cellHtml(column, row)).join('')}</tr>`;
		if ((room -= html.length) < 0) break;
		rows.push(html);
	}
	return { markup: start + rows.join('') + end, shown: rows.length };
}

function cellHtml({ texts, values, isNumeric }: TableColumn, row: number): string {
	const text = texts[row];
	const alignsRight = isNumeric || typeof values[row] === 'number';
	// A date, a code or an amount must not break at its hyphen or space.
	const isUnbroken = text.length <= 20 && (alignsRight ? /[ -]/ : /^\S+-\S+$/).test(text);
	const attributes = (alignsRight ? ' align="right"' : '') + (isUnbroken ? ' nowrap' : '');
	const style = text.length > 30 && /\S{30}/.test(text) ? `${LINE};word-break:break-word` : LINE;
	const html = NEEDS_CARE.test(text) ? contentHtml(text) : text;
	return `<td${attributes} style="${style}">${html}</td>\n`;
}

function contentHtml(text: string): string {
	// HTML would collapse the spaces at the ends of a line, and all but one of several.
	const html = asciiHtml(text).replace(/^ | (?= |<br>|$)/gm, '&nbsp;');
	return WEB_ADDRESS.test(text) ? `<a href="${html}">${html}</a>` : html;
}

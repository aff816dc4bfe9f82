import type Turndown from 'turndown';

import type { ParseContext } from './ParseContext';
import { type HtmlHandler, scanHtml } from './scanHtml';

/*
 * Turndown recurses, and copies its output for each element. So it gets a tidied copy of the HTML:
 * only the tags that Markdown has, nested to a limit, and without the tables that only lay out.
 */

const MAX_DEPTH = 40;
const MAX_ELEMENTS = 20_000;
/** Elements times characters. Turndown needs about a second for this much. */
const MAX_WORK = 4e9;

const KEPT = /^(a|b|strong|i|em|s|del|code|pre|blockquote|[uo]l|li|h[1-6]|p|table|tr|t[dh])$/;
const BLOCKS =
	/^(div|dt|dd|address|article|aside|caption|center|fieldset|figure|footer|form|header|main|nav|section)$/;
const UNSHOWN = /^(script|style|title)$/;
/** An open element of the second kind ends where one of the first kind begins. */
const IMPLIED_ENDS: Record<string, RegExp> = {
	li: /^li$/,
	p: /^p$/,
	a: /^a$/,
	tr: /^tr$/,
	td: /^t[dh]$/,
	th: /^t[dh]$/,
};
const SCOPES = /^(table|[uo]l)$/;

interface Element {
	tag: string;
	attributes: string;
	children: Array<Element | string>;
	/** Of a table: it holds what a Markdown table cannot. */
	isLayout?: boolean;
}

interface Table {
	rows: ArrayLike<{ cells: ArrayLike<Turndown.Node> }>;
}

let converter: Turndown | undefined;

/** Empty where there is no HTML, or too much of it. */
export function htmlToMarkdown(html: string, context: ParseContext): string {
	if (html === '') return '';
	const tree = new TidyTree();
	scanHtml(html, tree);
	const tidy = tree.elements > MAX_ELEMENTS ? undefined : serialize(tree.root, false);
	if (tidy === undefined || tidy.length * tree.elements > MAX_WORK) {
		context.warn('The HTML is too large for Markdown, so the body is plain text');
		return '';
	}
	return (converter ??= newConverter()).turndown(tidy);
}

function escapeHtml(text: string): string {
	return text.replace(/[&<"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

class TidyTree implements HtmlHandler {
	readonly root: Element = { tag: 'div', attributes: '', children: [] };
	elements = 0;
	private readonly stack = [this.root];
	private isUnshown = false;

	open(tag: string, attributes: Map<string, string>): void {
		if (this.elements > MAX_ELEMENTS) return;
		if (UNSHOWN.test(tag)) this.isUnshown = true;
		// An image's address would make whatever shows the Markdown call the sender's server.
		else if (tag === 'img') this.text(attributes.get('alt') ?? '');
		else if (tag === 'br' || tag === 'hr') this.add({ tag, attributes: '', children: [] });
		else if (KEPT.test(tag) || BLOCKS.test(tag)) this.push(tag, attributes);
	}

	close(tag: string): void {
		if (UNSHOWN.test(tag)) this.isUnshown = false;
		else this.end((open) => open === tag, tag === 'table' ? undefined : /^table$/);
	}

	text(text: string): void {
		if (this.isUnshown || this.elements > MAX_ELEMENTS) return;
		const { children } = this.stack[this.stack.length - 1];
		const last = children.length - 1;
		if (typeof children[last] === 'string') children[last] += text;
		else children.push(text);
	}

	private push(tag: string, attributes: Map<string, string>): void {
		if (Object.hasOwn(IMPLIED_ENDS, tag)) this.end((open) => IMPLIED_ENDS[tag].test(open), SCOPES);
		if (this.stack.length > MAX_DEPTH) return this.text(' ');
		const table = this.stack.findLast((open) => open.tag === 'table');
		if (table && /^(table|[uo]l|h[1-6]|pre|blockquote)$/.test(tag)) table.isLayout = true;

		const element: Element = { tag, attributes: '', children: [] };
		const target = tag === 'a' ? urlOf(attributes.get('href')) : '';
		const start = tag === 'ol' ? parseInt(attributes.get('start') ?? '', 10) : 0;
		if (target) element.attributes = ` href="${target}"`;
		if (start > 0 && start < 1e9) element.attributes = ` start="${start}"`;
		element.isLayout = attributes.get('role') === 'presentation';
		this.add(element);
		this.stack.push(element);
	}

	private add(element: Element): void {
		this.elements++;
		this.stack[this.stack.length - 1].children.push(element);
	}

	/** Closes the innermost element that `matches`, unless a `scope` lies in between. */
	private end(matches: (tag: string) => boolean, scope?: RegExp): void {
		const index = this.stack.findLastIndex(({ tag }) => matches(tag) || scope?.test(tag));
		if (index > 0 && matches(this.stack[index].tag)) this.stack.length = index;
	}
}

function urlOf(href = ''): string {
	const url = href.trim();
	if (!/^(https?|mailto|tel):/i.test(url)) return '';
	return escapeHtml(url.replace(/[\s<>\\]/g, (mark) => encodeURIComponent(mark)));
}

function isTag(node: Element | string, pattern: RegExp): node is Element {
	return typeof node !== 'string' && pattern.test(node.tag);
}

function isDataTable({ children, isLayout }: Element): boolean {
	const rows = children.filter((child) => isTag(child, /^tr$/));
	const widths = rows.map((row) => row.children.filter((cell) => isTag(cell, /^t[dh]$/)).length);
	const hasMore = children.some((child) =>
		typeof child === 'string' ? child.trim() : child.tag !== 'tr',
	);
	return !isLayout && !hasMore && widths.filter((width) => width > 1).length > 1;
}

function serialize(element: Element, inDataTable: boolean, inPre = false): string {
	const { attributes, children } = element;
	let { tag } = element;
	if (tag === 'br' || tag === 'hr') return inPre ? '\n' : `<${tag}>`;
	const isData = tag === 'table' ? isDataTable(element) : inDataTable;
	const isPre = inPre || tag === 'pre';
	const content = children
		.map((child) => {
			if (typeof child !== 'string') return serialize(child, isData, isPre);
			// Turndown's patterns take quadratic time on long runs of white space.
			return escapeHtml(isPre ? child : child.replace(/\s+/g, ' '));
		})
		.join('');
	if (inPre) return BLOCKS.test(tag) ? `${content}\n` : content;
	if (tag === 'pre') return `<pre><code>${content.replace(/(\s{200})\s+/g, '$1')}</code></pre>`;
	if (BLOCKS.test(tag) || (/^(table|tr|t[dh])$/.test(tag) && !isData)) tag = 'div';
	return `<${tag}${attributes}>${content.replace(/(<br> ?){3,}/g, '<br><br>')}</${tag}>`;
}

function newConverter(): Turndown {
	// eslint-disable-next-line @typescript-eslint/no-require-imports -- it brings a whole DOM
	const Service = require('turndown') as typeof Turndown;
	const service = new Service({
		headingStyle: 'atx',
		codeBlockStyle: 'fenced',
		bulletListMarker: '-',
		emDelimiter: '*',
		hr: '---',
	});
	// What was text in the email must not become HTML where the Markdown is shown.
	service.escape = (text) => Service.prototype.escape(text).replace(/<(?=[\w/!?])/g, '\\<');
	const rowOf = (cells: string[]): string => `| ${cells.join(' | ')} |`;
	return service
		.addRule('strike', { filter: ['s', 'del'], replacement: (text) => `~~${text}~~` })
		.addRule('table', {
			filter: 'table',
			replacement: (_, table) => {
				const [header, ...rows] = Array.from((table as unknown as Table).rows, ({ cells }) =>
					Array.from(cells, (cell) =>
						service.turndown(cell).replace(/\s+/g, ' ').replaceAll('|', '\\|'),
					),
				);
				// A Markdown table drops the cells that its header lacks.
				const width = Math.max(header.length, ...rows.map(({ length }) => length));
				const columns = Array.from({ length: width }, (_, index) => header[index] ?? '');
				return `\n\n${[columns, columns.map(() => '---'), ...rows].map(rowOf).join('\n')}\n\n`;
			},
		});
}

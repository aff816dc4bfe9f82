import { runInNewContext } from 'node:vm';
import type { RendererObject } from 'marked' with { 'resolution-mode': 'import' };

import { MailError } from '../errors';
import { escapeHtml, textAsHtml } from '../html';
import { readMarkdown, SAFE_LINK, withoutStandIns } from './readMarkdown';

const MAX_CHARACTERS = 1_000_000;
/** Some punctuation takes the library marked quadratic time. A text this short needs no time limit. */
const HARMLESS_CHARACTERS = 2000;
const TIME_LIMIT_MS = 3000;

/** Scripts, embedded data and places in the page, which mean nothing to a reader. */
const UNREADABLE_ADDRESS = /^(#[a-z]|javascript:|vbscript:|data:|#?$)/i;
const DATA_IMAGE = /^data:image\/(png|jpeg|gif|webp);base64,[\w+/=]+$/i;
const LINE_BREAK = /<br ?\/?>\n?/i;
const LANGUAGE = /^[a-z][a-z\d+#-]*$/;
const CELL = 'border:1px solid #d0d7de;padding:6px 12px';

/** Many mail programs drop style sheets, so each element carries its own style. */
const STYLES: Record<string, string> = {
	blockquote: 'margin:1em 0;padding:0 1em;border-left:4px solid #d0d7de;color:#59636e',
	code: 'font-family:Menlo,Consolas,monospace;font-size:90%',
	h1: 'font-size:1.6em',
	h2: 'font-size:1.3em',
	h3: 'font-size:1.1em',
	hr: 'border:0;border-top:1px solid #d0d7de',
	img: 'max-width:100%',
	pre: 'padding:12px;background:#f6f8fa;color:#1f2328;white-space:pre-wrap',
	table: 'border-collapse:collapse;margin:1em 0',
	td: CELL,
	th: `${CELL};background:#f6f8fa;color:#1f2328`,
};
export const PAGE_STYLE = 'font-family:Helvetica,Arial,sans-serif;font-size:14px;line-height:1.5';

function link(href: string, content: string): string {
	const address = escapeHtml(href.replaceAll('&amp;', '&'));
	// A remote image has become a link, which would take the click from a link around it.
	if (SAFE_LINK.test(href))
		return `<a href="${address}">${content.replace(/<\/?a\b[^>]*>/g, '')}</a>`;
	// An address such as example.com/shop cannot be a link in an email, but the reader needs it.
	return UNREADABLE_ADDRESS.test(href) || address === content ? content : `${content} (${address})`;
}

/** A title would show only under a mouse pointer, and not in the text part. */
function titled(html: string, title?: string | null): string {
	return title ? `${html} (${escapeHtml(title)})` : html;
}

/** A model may have written the text, so nothing in it may run, or load without a click. */
function safeRenderer(images: Set<string>, usedLabels: Set<string>): RendererObject {
	return {
		html({ text, block }) {
			const escaped = text.trimEnd().split(LINE_BREAK).map(textAsHtml).join('<br>');
			return block ? `<p>${escaped}</p>\n` : escaped;
		},
		// After a tag such as <script>, marked takes the text for HTML, and leaves it unescaped.
		text: (token) => ('escaped' in token && token.escaped ? escapeHtml(token.text) : false),
		checkbox: ({ checked }) => (checked ? '[x] ' : '[ ] '),
		def: ({ tag, raw }) => (usedLabels.delete(tag) ? '' : `<p>${textAsHtml(raw.trim())}</p>\n`),
		code({ lang, text }) {
			if (!lang || (text && LANGUAGE.test(lang))) return false;
			return `<pre><code>${escapeHtml(`${lang}\n${text}`)}</code></pre>\n`;
		},
		// An HTML list counts for itself, and would make "19. Februar" of a "2. Februar" below "18. Januar".
		list({ items }) {
			const marks = items.map(({ raw }) => /[-*+]|\d+[.)]/.exec(raw)![0]);
			// As text, an item without words of its own would lose its number.
			const hasWords = items.every(({ tokens: [first] }) => first && first.type !== 'list');
			const countsUp = marks.every((mark, at) => ['-', '*', `${at + 1}.`].includes(mark));
			if (hasWords && countsUp) return false;
			const lines = items.map(({ tokens }, at) => {
				const content = this.parser
					.parse(tokens)
					.replace(/^(?:<p>)?/, (start) => `${start}${marks[at]} `);
				return `<div>${content}</div>\n`;
			});
			return `<div style="margin:1em 0 1em 24px">\n${lines.join('')}</div>\n`;
		},
		link({ href, title, tokens }) {
			return titled(link(href, this.parser.parseInline(tokens)), title);
		},
		image({ href, title, text }) {
			const name = /^cid:([^"<>]{1,255})$/i.exec(href)?.[1];
			if (name) images.add(name);
			else if (!DATA_IMAGE.test(href)) return titled(link(href, escapeHtml(text || href)), title);
			return titled(`<img src="${name ? `cid:${name}` : href}" alt="${escapeHtml(text)}">`, title);
		},
	};
}

/** `images` are the names that the HTML refers to with `cid:`. */
export async function markdownToHtml(text: string): Promise<{ html: string; images: string[] }> {
	if (text.length > MAX_CHARACTERS) throw tooComplex();
	const marked = await import('marked');
	const images = new Set<string>();
	const render = (): string => {
		const usedLabels = new Set<string>();
		const tokens = readMarkdown(marked, text, usedLabels);
		const renderer = safeRenderer(images, usedLabels);
		const html = withoutStandIns(new marked.Marked({ renderer }).parser(tokens));
		// Every `<` of the text is escaped by now, so these are marked's own tags.
		return html.replace(/<([a-z]+\d?)/g, (tag, name: string) =>
			STYLES[name] ? `${tag} style="${STYLES[name]}"` : tag,
		);
	};
	try {
		const html: string =
			text.length <= HARMLESS_CHARACTERS
				? render()
				: runInNewContext('render()', { render }, { timeout: TIME_LIMIT_MS });
		return { html: `<div style="${PAGE_STYLE}">\n${html}</div>\n`, images: [...images] };
	} catch {
		throw tooComplex();
	}
}

function tooComplex(): MailError {
	return new MailError('INVALID_INPUT', "The Markdown in 'Message' is too large or too nested", {
		advice:
			"Shorten it, or send it with the 'Content Type' Text. For a long table, use the operation Send Report.",
	});
}

import { Script } from 'node:vm';
import type { RendererObject, TokenizerObject } from 'marked' with { 'resolution-mode': 'import' };

import { MailError } from '../errors';
import { escapeHtml } from '../html';

const MAX_CHARACTERS = 1_000_000;
/** Some punctuation takes the library marked quadratic time. A text this short needs no time limit. */
const HARMLESS_CHARACTERS = 2000;
const TIME_LIMIT_MS = 3000;

const SAFE_LINK = /^(https?:\/\/|mailto:|tel:)[^\p{Cc}]+$/iu;
const WITHOUT_SCHEME = /^[^#:]+(\/|$)/;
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
const PAGE_STYLE = 'font-family:Helvetica,Arial,sans-serif;font-size:14px;line-height:1.5';

function link(href: string, content: string): string {
	const address = escapeHtml(href.replaceAll('&amp;', '&'));
	if (SAFE_LINK.test(href)) return `<a href="${address}">${content}</a>`;
	// An address such as example.com/shop cannot be a link in an email, but the reader needs it.
	return WITHOUT_SCHEME.test(href) && address !== content ? `${content} (${address})` : content;
}

/** In an email, a line of two hyphens begins the signature. Markdown would make a heading of the text above. */
const signatureTokenizer: TokenizerObject = {
	lheading(text) {
		const heading = this.rules.block.lheading.exec(text)?.[0];
		// `false` leaves the text to marked's own rule.
		return heading && !heading.trimEnd().endsWith('\n--') ? false : undefined;
	},
};

/** A model may have written the text, so nothing in it may run, or load without a click. */
function safeRenderer(images: Set<string>): RendererObject {
	return {
		html: ({ text, block }) => {
			const escaped = escapeHtml(text.trimEnd()).replaceAll('\n', '<br>\n');
			return block ? `<p>${escaped}</p>\n` : escaped;
		},
		// After a tag such as <script>, marked takes the text for HTML, and leaves it unescaped.
		text: (token) => ('escaped' in token && token.escaped ? escapeHtml(token.text) : false),
		checkbox: ({ checked }) => (checked ? '[x] ' : '[ ] '),
		link({ href, tokens }) {
			return link(href, this.parser.parseInline(tokens));
		},
		image({ href, text }) {
			const name = /^cid:([^"<>]{1,255})$/i.exec(href)?.[1];
			if (!name) return link(href, escapeHtml(text || href));
			images.add(name);
			return `<img src="cid:${name}" alt="${escapeHtml(text)}">`;
		},
	};
}

/** `images` are the names that the HTML refers to with `cid:`. */
export async function markdownToHtml(text: string): Promise<{ html: string; images: string[] }> {
	if (text.length > MAX_CHARACTERS) throw tooComplex();
	const { Marked } = await import('marked');
	const images = new Set<string>();
	const marked = new Marked({
		breaks: true,
		renderer: safeRenderer(images),
		tokenizer: signatureTokenizer,
	});
	const render = (): string => marked.parse(text, { async: false });
	let html: string;
	try {
		html =
			text.length <= HARMLESS_CHARACTERS
				? render()
				: (new Script('render()').runInNewContext(
						{ render },
						{ timeout: TIME_LIMIT_MS },
					) as string);
	} catch {
		throw tooComplex();
	}
	// Every `<` of the text is escaped by now, so these are marked's own tags.
	const styled = html.replace(/<([a-z]+\d?)/g, (tag, name: string) =>
		STYLES[name] ? `${tag} style="${STYLES[name]}"` : tag,
	);
	return { html: `<div style="${PAGE_STYLE}">\n${styled}</div>\n`, images: [...images] };
}

function tooComplex(): MailError {
	return new MailError('INVALID_INPUT', "The Markdown in 'Message' is too long or too nested", {
		advice: "Shorten it, or send it with the 'Content Type' Text.",
	});
}

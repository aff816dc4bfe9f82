import { Tokenizer } from 'htmlparser2';

/** Only those that bear on the text are collected. */
const NAMES = [
	'alt',
	'colspan',
	'face',
	'href',
	'reversed',
	'role',
	'rowspan',
	'start',
	'style',
	'type',
	'value',
] as const;

export type Attributes = Partial<Record<(typeof NAMES)[number], string>>;

export interface HtmlHandler {
	open(tag: string, attributes: Attributes): void;
	close(tag: string): void;
	text(text: string): void;
}

/** Reports tags and text without building a tree, so any nesting takes linear time and no stack. */
export function scanHtml(html: string, handler: HtmlHandler): void {
	let attributes: Attributes = {};
	let tag = '';
	let attribute: keyof Attributes | undefined;
	let value = '';
	const nameAt = (start: number, end: number): string => html.slice(start, end).toLowerCase();
	const ignore = (): void => {};

	const tokenizer = new Tokenizer(
		{ decodeEntities: true },
		{
			onopentagname: (start, end) => {
				tag = nameAt(start, end);
				attributes = {};
			},
			onattribname: (start, end) => {
				const name = nameAt(start, end);
				attribute = NAMES.find((wanted) => wanted === name);
				value = '';
			},
			onattribdata: (start, end) => attribute && (value += html.slice(start, end)),
			onattribentity: (codePoint) => (value += String.fromCodePoint(codePoint)),
			onattribend: () => attribute && (attributes[attribute] ??= value),
			onopentagend: () => handler.open(tag, attributes),
			onselfclosingtag: () => {
				handler.open(tag, attributes);
				handler.close(tag);
			},
			onclosetag: (start, end) => handler.close(nameAt(start, end)),
			ontext: (start, end) => handler.text(html.slice(start, end)),
			ontextentity: (codePoint) => handler.text(String.fromCodePoint(codePoint)),
			oncdata: ignore,
			oncomment: ignore,
			ondeclaration: ignore,
			onprocessinginstruction: ignore,
			onend: ignore,
		},
	);
	tokenizer.write(html);
	tokenizer.end();
}

export function integer(attribute?: string): number | undefined {
	return attribute && /^\s*-?\d/.test(attribute) ? parseInt(attribute, 10) : undefined;
}

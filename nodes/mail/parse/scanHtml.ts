import { Tokenizer } from 'htmlparser2';

/** Replacing in one huge text takes many times its size in memory. */
const TEXT_PIECE = 64 * 1024;

export interface HtmlHandler {
	open(tag: string, attributes: Map<string, string>): void;
	close(tag: string): void;
	text(text: string): void;
}

/** Reports tags and text without building a tree, so any nesting takes linear time and no stack. */
export function scanHtml(html: string, handler: HtmlHandler): void {
	const attributes = new Map<string, string>();
	let tag = '';
	let attribute = '';
	let value = '';
	const nameAt = (start: number, end: number): string => html.slice(start, end).toLowerCase();
	const ignore = (): void => {};

	const tokenizer = new Tokenizer(
		{ decodeEntities: true },
		{
			onopentagname: (start, end) => {
				tag = nameAt(start, end);
				if (attributes.size > 0) attributes.clear();
			},
			onattribname: (start, end) => {
				attribute = nameAt(start, end);
				value = '';
			},
			onattribdata: (start, end) => (value += html.slice(start, end)),
			onattribentity: (codePoint) => (value += String.fromCodePoint(codePoint)),
			onattribend: () => attributes.set(attribute, value),
			onopentagend: () => handler.open(tag, attributes),
			onselfclosingtag: () => {
				handler.open(tag, attributes);
				handler.close(tag);
			},
			onclosetag: (start, end) => handler.close(nameAt(start, end)),
			ontext: (start, end) => {
				for (let at = start; at < end; at += TEXT_PIECE)
					handler.text(html.slice(at, Math.min(at + TEXT_PIECE, end)));
			},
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

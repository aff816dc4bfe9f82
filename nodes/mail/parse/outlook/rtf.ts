import type { ParseContext } from '../ParseContext';

/** A control word and its number, a byte in hex, a control symbol or brace, or a run of text. */
const TOKEN = /\\([a-z]{1,32})(-?\d{1,10})? ?|\\'([\da-f]{2})|(\\.|[{}])|([^\\{}\r\n]+)/gis;
const MAX_DEPTH = 1000;

/** Groups that hold no text of the document. */
const UNSHOWN = new Set('\\* fonttbl colortbl stylesheet info pict objdata fldinst'.split(' '));
const CHARACTERS = new Map(
	Object.entries({
		...{ par: '\n', line: '\n', row: '\n', '\\\r': '\n', '\\\n': '\n', tab: '\t', cell: '\t' },
		...{ lquote: '‘', rquote: '’', ldblquote: '“', rdblquote: '”', bullet: '•' },
		...{ endash: '–', emdash: '—', '\\~': '\xa0', '\\_': '-' },
	}),
);
/** The code page for each value of a font's \fcharset. */
const CODE_PAGES: Record<number, number> = {
	...{ 0: 1252, 128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258 },
	...{ 177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250 },
};

interface Group {
	isShown: boolean;
	/** After \htmlrtf, which starts what only readers of RTF are to show. */
	isRtfOnly?: boolean;
	/** Inside \htmltag, whose content is markup. */
	isMarkup?: boolean;
	font?: number;
	/** How many characters follow each \u, for readers that lack Unicode. */
	fallbackLength: number;
}

/** Whether Outlook made the RTF from HTML, whose tags it then keeps inside (MS-OXRTFEX). */
export function holdsHtml(rtf: Buffer): boolean {
	return /^\{\\rtf1[^{]*\\fromhtml1/.test(rtf.toString('latin1', 0, 256));
}

/** The text that the RTF shows, or the HTML that it was made from. */
export function readRtf(rtf: Buffer, form: 'text' | 'html', context: ParseContext): string {
	context.spend('textBytes', rtf.length);
	const reader = new RtfReader(form === 'html', context);
	for (const [, word, number, hex, symbol, run] of rtf.toString('latin1').matchAll(TOKEN)) {
		if (hex) reader.addBytes(String.fromCharCode(parseInt(hex, 16)));
		else if (run) reader.addBytes(run);
		else if (/^\\[\\{}]$/.test(symbol)) reader.addBytes(symbol[1]);
		else reader.control(word ?? symbol, Number(number ?? (word === 'htmlrtf' ? 1 : 0)));
	}
	return reader.end();
}

class RtfReader {
	private group: Group = { isShown: true, fallbackLength: 1 };
	private readonly outer: Group[] = [];
	private readonly fontCodePages = new Map<number | undefined, number>();
	private defaultFont = 0;
	private codePage = 1252;
	private toSkip = 0;
	/** Bytes not yet decoded. They are collected first, as a character can take two. */
	private bytes = '';
	private text = '';

	constructor(
		private readonly givesHtml: boolean,
		private readonly context: ParseContext,
	) {}

	addBytes(bytes: string): void {
		if (this.isWritten) this.bytes += bytes.slice(this.toSkip);
		this.toSkip = Math.max(0, this.toSkip - bytes.length);
	}

	control(name: string, number: number): void {
		this.decodeBytes();
		const { group } = this;
		this.toSkip = name === 'u' ? Math.max(0, group.fallbackLength) : 0;
		if (name === '{' && this.outer.length < MAX_DEPTH) this.outer.push({ ...group });
		else if (name === '}') this.group = this.outer.pop() ?? group;
		else if (UNSHOWN.has(name)) group.isShown = false;
		else if (name === 'htmltag' && this.givesHtml)
			this.group = { ...group, isShown: true, isRtfOnly: false, isMarkup: true };
		else if (name === 'htmlrtf' && this.givesHtml) group.isRtfOnly = number !== 0;
		else if (name === 'uc') group.fallbackLength = number;
		else if (name === 'f') group.font = number;
		else if (name === 'deff') this.defaultFont = number;
		else if (name === 'ansicpg') this.codePage = number;
		else if (name === 'fcharset') this.fontCodePages.set(group.font, CODE_PAGES[number]);
		else if (this.isWritten) {
			this.write(name === 'u' ? String.fromCharCode(number) : (CHARACTERS.get(name) ?? ''));
		}
	}

	end(): string {
		this.decodeBytes();
		return this.text.replaceAll('\0', '').toWellFormed();
	}

	private get isWritten(): boolean {
		return this.group.isShown && !this.group.isRtfOnly;
	}

	private write(text: string): void {
		const isHtmlText = this.givesHtml && !this.group.isMarkup;
		this.text += isHtmlText ? text.replaceAll('<', '&lt;') : text;
	}

	private decodeBytes(): void {
		if (this.bytes === '') return;
		const { font = this.defaultFont, isMarkup } = this.group;
		const codePage = (isMarkup ? undefined : this.fontCodePages.get(font)) ?? this.codePage;
		this.write(this.context.charsets.read(Buffer.from(this.bytes, 'latin1'), `cp${codePage}`));
		this.bytes = '';
	}
}

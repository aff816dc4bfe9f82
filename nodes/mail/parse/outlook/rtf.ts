import type { ParseContext } from '../ParseContext';

/** Of compressed RTF: the bytes before its data, and how far back a reference reaches. */
const HEADER_BYTES = 16;
const WINDOW = 4096;
/** A reference of two bytes stands for at most 17. */
const MAX_RATIO = 9;
/** What the window holds at the start (MS-OXRTFCP). */
const PRESET =
	'{\\rtf1\\ansi\\mac\\deff0\\deftab720{\\fonttbl;}{\\f0\\fnil \\froman \\fswiss \\fmodern ' +
	'\\fscript \\fdecor MS Sans SerifSymbolArialTimes New RomanCourier{\\colortbl\\red0\\green0' +
	'\\blue0\r\n\\par \\pard\\plain\\f0\\fs20\\b\\i\\u\\tab\\tx';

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

export function decompressRtf(bytes: Buffer, context: ParseContext): Buffer {
	const size = Math.min(bytes.readUInt32LE(4), bytes.length * MAX_RATIO);
	if (bytes.toString('latin1', 8, 12) !== 'LZFu') return bytes.subarray(HEADER_BYTES);

	context.spend('unpackedBytes', size);
	const output = Buffer.alloc(PRESET.length + size);
	let length = output.write(PRESET, 'latin1');
	for (let at = HEADER_BYTES, flags = 1; length < output.length; flags >>= 1) {
		if (flags === 1) flags = bytes.readUInt8(at++) | 0x100;
		if (flags & 1) {
			const reference = bytes.readUInt16BE(at);
			at += 2;
			const distance = (length - (reference >> 4)) & (WINDOW - 1);
			if (distance === 0) break;
			for (let left = (reference & 15) + 2; left > 0; left--, length++)
				output[length] = output[length - distance];
		} else output[length++] = bytes.readUInt8(at++);
	}
	return output.subarray(PRESET.length, length);
}

/** The text that the RTF shows, or the HTML that it was made from. */
export function readRtf(rtf: Buffer, form: 'text' | 'html', context: ParseContext): string {
	context.spend('textBytes', rtf.length);
	const givesHtml = form === 'html';
	const outer: Group[] = [];
	const fontCodePages = new Map<number | undefined, number>();
	let group: Group = { isShown: true, fallbackLength: 1 };
	let defaultFont = 0;
	let defaultCodePage = 1252;
	let toSkip = 0;
	/** Bytes not yet decoded. They are collected first, as a character can take two. */
	let bytes = '';
	let text = '';

	const isWritten = (): boolean => group.isShown && !group.isRtfOnly;
	const write = (piece: string): void => {
		text += givesHtml && !group.isMarkup ? piece.replaceAll('<', '&lt;') : piece;
	};
	const addBytes = (added: string): void => {
		if (isWritten()) bytes += added.slice(toSkip);
		toSkip = Math.max(0, toSkip - added.length);
	};
	const decodeBytes = (): void => {
		if (bytes === '') return;
		const ofFont = group.isMarkup ? undefined : fontCodePages.get(group.font ?? defaultFont);
		write(context.charsets.read(Buffer.from(bytes, 'latin1'), `cp${ofFont ?? defaultCodePage}`));
		bytes = '';
	};
	const control = (name: string, number: number): void => {
		decodeBytes();
		toSkip = name === 'u' ? Math.max(0, group.fallbackLength) : 0;
		if (name === '{' && outer.length < MAX_DEPTH) outer.push({ ...group });
		else if (name === '}') group = outer.pop() ?? group;
		else if (UNSHOWN.has(name)) group.isShown = false;
		else if (name === 'htmltag' && givesHtml)
			group = { ...group, isShown: true, isRtfOnly: false, isMarkup: true };
		else if (name === 'htmlrtf' && givesHtml) group.isRtfOnly = number !== 0;
		else if (name === 'uc') group.fallbackLength = number;
		else if (name === 'f') group.font = number;
		else if (name === 'deff') defaultFont = number;
		else if (name === 'ansicpg') defaultCodePage = number;
		else if (name === 'fcharset') fontCodePages.set(group.font, CODE_PAGES[number]);
		else if (isWritten())
			write(name === 'u' ? String.fromCharCode(number) : (CHARACTERS.get(name) ?? ''));
	};

	for (const [, word, number, hex, symbol, run] of rtf.toString('latin1').matchAll(TOKEN)) {
		if (hex) addBytes(String.fromCharCode(parseInt(hex, 16)));
		else if (run) addBytes(run);
		else if (/^\\[\\{}]$/.test(symbol)) addBytes(symbol[1]);
		else control(word ?? symbol, Number(number ?? (word === 'htmlrtf' ? 1 : 0)));
	}
	decodeBytes();
	return text.replaceAll('\0', '').toWellFormed();
}

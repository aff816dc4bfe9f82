import { CharsetReader } from '../charset/CharsetReader';
import type { ParseOptions } from '../message';

const KB = 1024;
const MB = 1024 * KB;

/** Each limit is well above real mail; docs/item.md lists them. */
export const LIMITS = {
	messageBytes: 256 * MB,
	/** Of one header block. */
	headerBytes: 256 * KB,
	/** Of all header blocks together. */
	totalHeaderBytes: 4 * MB,
	/** Of the body's text and HTML. Attached text files do not count. */
	textBytes: 32 * MB,
	textLines: 2_000_000,
	/** Of what is unpacked from attached mails, S/MIME, uuencode, winmail.dat and .msg. */
	unpackedBytes: 256 * MB,
	/** Of the images that are embedded in the HTML, each as often as it is shown. */
	embeddedBytes: 48 * MB,
	/** MIME parts, and files unpacked from them. */
	parts: 5000,
	depth: 50,
};

type Limit = keyof typeof LIMITS;

const EXCESS: Record<Limit, string> = {
	messageBytes: `is larger than ${LIMITS.messageBytes / MB} MB`,
	headerBytes: `has a header block larger than ${LIMITS.headerBytes / KB} KB`,
	totalHeaderBytes: `has more than ${LIMITS.totalHeaderBytes / MB} MB of headers in its parts`,
	textBytes: `has more than ${LIMITS.textBytes / MB} MB of text`,
	unpackedBytes: `unpacks to more than ${LIMITS.unpackedBytes / MB} MB`,
	embeddedBytes: `has more than ${LIMITS.embeddedBytes / MB} MB of images to embed`,
	textLines: `has more than ${LIMITS.textLines} lines of text`,
	parts: `has more than ${LIMITS.parts} parts`,
	depth: `has parts nested more than ${LIMITS.depth} deep`,
};

export const ENCRYPTED = 'The email is encrypted';

export class LimitExceeded extends Error {}

export function checkLimit(limit: Limit, value: number): void {
	if (value > LIMITS[limit]) throw new LimitExceeded(`The email ${EXCESS[limit]}`);
}

const MAX_WARNINGS = 20;

/** What is shared while one mail is read: its charsets, its warnings and its use of the limits. */
export class ParseContext {
	readonly charsets: CharsetReader;
	readonly warnings = new Set<string>();
	/** Set where encryption or a damaged S/MIME wrapping hides the content. The files are still given. */
	unreadable = '';
	private readonly spent: Partial<Record<Limit, number>> = {};

	constructor(readonly options: ParseOptions) {
		this.charsets = new CharsetReader(options, (warning) => this.warn(warning));
	}

	warn(warning: string): void {
		if (this.warnings.size < MAX_WARNINGS) this.warnings.add(warning);
	}

	spend(limit: Limit, amount: number): void {
		this.spent[limit] = (this.spent[limit] ?? 0) + amount;
		checkLimit(limit, this.spent[limit]);
	}

	/** Counts bytes that were taken out of a container. */
	unpacked(bytes: Buffer): Buffer {
		this.spend('unpackedBytes', bytes.length);
		return bytes;
	}

	/** Counts a body's lines, and makes each line break `\n`. */
	withLineFeeds(text: string): string {
		const returns = count(text, '\r');
		this.spend('textLines', Math.max(returns, count(text, '\n')));
		return returns > 0 ? text.replace(/\r{1,2}\n|\r/g, '\n') : text;
	}
}

function count(text: string, character: string): number {
	let found = 0;
	for (let at = text.indexOf(character); at >= 0; at = text.indexOf(character, at + 1)) found++;
	return found;
}

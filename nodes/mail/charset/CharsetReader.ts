import { isAscii, isUtf8 } from 'node:buffer';

import type { ParseOptions } from '../message';
import { type Charset, extendsAscii, findCharset, spellingKey, UTF_8 } from './charset';
import { decodeBytes, guessCharset, guessJapanese, hasJisEscapes, looksLatin } from './decodeBytes';
import { detectionMode } from './encodingOption';

const UTF_16: Charset = { label: 'UTF-16', codec: 'utf16' };
const JIS: Charset = { label: 'ISO-2022-JP', codec: 'iso2022jp' };
const WESTERN: Charset = { label: 'windows-1252', codec: 'windows1252' };

/** Text that is surely UTF-8. A single rare character can be chance: `ß«` in ISO-8859-1 is valid UTF-8. */
const TELLING_UTF_8 = /[\xa0-\u017f\u2010-\u20ac\ufeff]|[^\0-\x7f]{2}/;

/** Looking a label up is slow, and only a forged mail has more different ones. */
const MAX_LABELS = 200;

/** Labels by which a sender says that it does not know. */
const NO_CHARSET = /^(|unknown(8bit)?|default(charset)?|none|null|[78]bit|binary|userdefined)$/;

/** Whether a mail names a charset that none of the libraries reads. */
export function isUnreadableCharset(label: string): boolean {
	return namesCharset(label) && !findCharset(label);
}

function namesCharset(label: string): boolean {
	return label !== '' && !NO_CHARSET.test(spellingKey(label));
}

/** Turns one mail's bytes into text, by the rules in docs/encodings.md, and notes each doubt. */
export class CharsetReader {
	/** What the mail declares for its text: the best guess for parts and headers without a label. */
	private mailCharset?: Charset;
	private guess?: { charset: Charset | undefined; fromBytes: number };
	private readonly labels = new Map<string, Charset | undefined>();

	constructor(
		private readonly options: ParseOptions,
		private readonly warn: (warning: string) => void,
	) {}

	noteMailCharset(label: string): void {
		const charset = this.find(label);
		if (charset && extendsAscii(charset) && charset.codec !== 'cp20127') {
			this.mailCharset ??= charset;
		}
	}

	read(bytes: Buffer, label = ''): string {
		const declared = this.find(label);
		if (!declared && namesCharset(label)) {
			this.warn(`The charset "${label.slice(0, 40)}" is not known, so its text may be wrong`);
		}
		const named = this.options.preferMessageEncoding ? [declared] : [this.chosen(bytes), declared];
		const isPlain = isAscii(bytes) && !bytes.includes(0x1b);
		if (isPlain && named.every((charset) => !charset || extendsAscii(charset))) {
			return bytes.toString('latin1');
		}

		const [first] = named;
		if (first?.codec === 'utf8' && !isAscii(bytes) && isUtf8(bytes))
			return decodeBytes(bytes, first);

		const evident = evidentCharset(bytes);
		if (evident && this.options.preferMessageEncoding && overrules(evident, declared)) {
			named.unshift(evident);
		}
		return (
			this.firstFit(bytes, [...named, evident], 'whole') ??
			this.firstFit(bytes, [...named, hasJisEscapes(bytes) ? JIS : UTF_8], 'nearly') ??
			this.firstFit(bytes, [this.chosen(bytes), UTF_8, this.mailCharset], 'whole') ??
			this.readByGuess(bytes)
		);
	}

	private find(label: string): Charset | undefined {
		if (label === '') return undefined;
		if (!this.labels.has(label) && this.labels.size < MAX_LABELS) {
			this.labels.set(label, findCharset(label));
		}
		return this.labels.get(label);
	}

	private chosen(bytes: Buffer): Charset | undefined {
		const mode = detectionMode(this.options.encoding);
		if (!mode) return this.find(this.options.encoding);
		if (mode === 'auto') return undefined;
		return isAscii(bytes) ? JIS : guessJapanese(bytes);
	}

	private firstFit(
		bytes: Buffer,
		charsets: Array<Charset | undefined>,
		fit: 'whole' | 'nearly',
	): string | undefined {
		for (const charset of charsets) {
			if (!charset) continue;
			if (charset.codec === 'utf8' && isUtf8(bytes)) return decodeBytes(bytes, charset);
			const text = decodeBytes(bytes, charset);
			if (!text.includes('\ufffd')) return text;
			if (fit === 'nearly' && isSlightlyDamaged(text, charset)) {
				this.warn(`Some bytes are not valid ${charset.label} and were replaced with \ufffd`);
				return text;
			}
		}
		return undefined;
	}

	/** Detection is slow, and a mail seldom mixes unlabelled charsets: only more text redoes it. */
	private guessFor(bytes: Buffer): Charset | undefined {
		if (!this.guess || bytes.length > this.guess.fromBytes * 2) {
			this.guess = { charset: guessCharset(bytes), fromBytes: bytes.length };
		}
		return this.guess.charset;
	}

	private readByGuess(bytes: Buffer): string {
		const guessed = looksLatin(bytes) ? undefined : this.guessFor(bytes);
		const text = this.firstFit(bytes, [guessed], 'nearly');
		const { label } = text !== undefined && guessed ? guessed : WESTERN;
		this.warn(
			`Text without a fitting charset was read as ${label}. If that is wrong, set Encoding`,
		);
		return text ?? decodeBytes(bytes, WESTERN);
	}
}

/** The charset that the bytes show by themselves: by escapes, a byte order mark or UTF-8's form. */
function evidentCharset(bytes: Buffer): Charset | undefined {
	if (isAscii(bytes)) return hasJisEscapes(bytes) ? JIS : undefined;
	if (/^(fffe|feff)/.test(bytes.toString('hex', 0, 2))) return UTF_16;

	const isTelling = isUtf8(bytes) && TELLING_UTF_8.test(String(bytes));
	return isTelling ? UTF_8 : undefined;
}

/** Any bytes are valid in a Western charset, and JIS in any that extends ASCII, so that proves nothing. */
function overrules(evident: Charset, declared: Charset | undefined): boolean {
	if (!declared) return false;
	if (evident === JIS) return extendsAscii(declared);
	return ['cp28591', 'windows1252', 'iso885915'].includes(declared.codec);
}

/** A cut or stray byte, as against text in another charset. UTF-8 seldom fits by chance at all. */
function isSlightlyDamaged(text: string, { codec }: Charset): boolean {
	let damaged = 0;
	let sound = 0;
	for (let index = 0; index < text.length; index++) {
		const code = text.charCodeAt(index);
		if (code === 0xfffd) damaged++;
		else if (code > 0x7f) sound++;
	}
	return sound >= damaged * (codec === 'utf8' || codec === 'iso2022jp' ? 2 : 20);
}

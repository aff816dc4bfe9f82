import iconv from 'iconv-lite';

export interface Charset {
	/** The name to write in a mail. */
	label: string;
	/** iconv-lite's name for it. */
	codec: string;
	/** Whether one character's bytes belong to the charset, where the codec writes a superset. */
	holds?: (bytes: Buffer) => boolean;
}

export const UTF_8: Charset = { label: 'UTF-8', codec: 'utf8' };

const isVendorRow = (row: number): boolean => row === 13 || row > 84;
const isEucPair = (bytes: Buffer): boolean =>
	bytes.length === 1 || (bytes[0] > 0xa0 && bytes[1] > 0xa0);

/** Keyed by the spellings that iconv-lite lacks, or takes to mean a vendor's larger charset. */
const SPECIAL_CHARSETS: Array<[RegExp, Charset]> = [
	[
		/^((us)?ascii7?|(iso)?646(us)?|ansix34(19\d\d)?|(cp|ibm)367|(cp)?20127)$/,
		{ label: 'US-ASCII', codec: 'cp20127' },
	],
	[/^(iso88591|(iso)?latin1|l1|(cp|ibm)819)$/, { label: 'ISO-8859-1', codec: 'cp28591' }],
	[/^(iso88599|latin5|l5)$/, { label: 'ISO-8859-9', codec: 'cp28599' }],
	[/^(iso885911|tis620(2533)?)$/, { label: 'TIS-620', codec: 'cp28601' }],
	[
		/^(jis(encoding)?|(cs)?iso2022jp(1|2|3|2004)?)$/,
		{
			label: 'ISO-2022-JP',
			codec: 'iso2022jp',
			holds: (bytes) => bytes[1] !== 0x24 || !isVendorRow(bytes[3] - 0x20),
		},
	],
	[
		/^((ms|cp|windows)5022[012]|(windows)?iso2022jp(ms)?)$/,
		{ label: 'ISO-2022-JP', codec: 'iso2022jp' },
	],
	[
		/^((cs)?shiftjis|sjis|mskanji|pck)$/,
		{ label: 'Shift_JIS', codec: 'shiftjis', holds: ([lead]) => lead !== 0x87 && lead < 0xed },
	],
	[/^((cp|ibm)94[23]c?|sjiswin)$/, { label: 'Windows-31J', codec: 'shiftjis' }],
	[/^eucjp$/, { label: 'EUC-JP', codec: 'eucjp', holds: ([lead]) => !isVendorRow(lead - 0xa0) }],
	[/^(eucjp(ms|win|linux|open|solaris)|(cp|ms)51932)$/, { label: 'EUC-JP', codec: 'eucjp' }],
	[/^((cs)?euckr|ksc5601|5601)$/, { label: 'EUC-KR', codec: 'cp949', holds: isEucPair }],
	[/^((cs)?gb2312|euccn)$/, { label: 'GB2312', codec: 'gbk', holds: isEucPair }],
	[/^(cs)?big5$/, { label: 'Big5', codec: 'cp950' }],
	[/^koi8u$/, { label: 'KOI8-U', codec: 'cp21866' }],
	[/^unicodebig(unmarked)?$/, { label: 'UTF-16BE', codec: 'utf16be' }],
	[/^unicodelittle(unmarked)?$/, { label: 'UTF-16LE', codec: 'utf16le' }],
	[/^utf8mb[34]$/, UTF_8],
];

const LABELS: Record<string, string> = {
	big5hkscs: 'Big5-HKSCS',
	cp936: 'GBK',
	cp949: 'ks_c_5601-1987',
	gbk: 'GBK',
	maccyrillic: 'x-mac-cyrillic',
	macroman: 'macintosh',
	xmaccyrillic: 'x-mac-cyrillic',
};

/** iconv-lite has these too, but no text is written in them. */
const NOT_CHARSETS = new Set(['base64', 'hex', 'binary', 'utf7imap', 'xuserdefined']);

/** Drops what differs between spellings: case, punctuation, `x-` and a year. */
export function spellingKey(name: string): string {
	return name
		.trim()
		.toLowerCase()
		.replace(/^x-|:\d{4}$|[^a-z0-9]/g, '');
}

/** Takes MIME's, the web's and Java's names. */
export function findCharset(name: string): Charset | undefined {
	const key = spellingKey(name).replace(/^8859/, 'iso8859').replace(/fdis$/, '');
	const special = SPECIAL_CHARSETS.find(([spellings]) => spellings.test(key));
	if (special) return special[1];

	const codePage = key.replace(/^(ms|win|windows|ibm)(?=\d)/, 'cp');
	const known = [key, `x${key}`, codePage].find((spelling) => iconv.encodingExists(spelling));
	if (known === undefined) return undefined;
	const codec = followAliases(known);
	return NOT_CHARSETS.has(codec) ? undefined : { label: labelOf(codec), codec };
}

/** False for UTF-7, UTF-16 and UTF-32, whose bytes below 128 are not plain ASCII. */
export function extendsAscii({ codec }: Charset): boolean {
	return !/^utf(7|16|32)/.test(codec);
}

function followAliases(name: string): string {
	const definition = iconv.encodings?.[name];
	return typeof definition === 'string' ? followAliases(definition) : name;
}

function labelOf(codec: string): string {
	if (codec.startsWith('windows')) return codec.replace('windows', 'windows-');
	return (
		LABELS[codec] ??
		SPECIAL_CHARSETS.findLast(([, special]) => special.codec === codec)?.[1].label ??
		codec
			.toUpperCase()
			.replace(/^ISO8859/, 'ISO-8859-')
			.replace(/^(UTF|KOI8)/, '$1-')
			.replace(/^CP(?=[478]\d\d$)/, 'IBM')
	);
}

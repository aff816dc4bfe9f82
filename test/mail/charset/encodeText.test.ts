import { encodeText } from '../../../nodes/mail/charset/encodeText';
import { checkEncoding, resolveCharset } from '../../../nodes/mail/charset/encodingOption';

const encode = (text: string, name: string) => encodeText(text, resolveCharset(name));

test.each(
	Object.entries({
		'UTF-8': ['UTF8', ' utf-8 '],
		'ISO-2022-JP': ['JIS', 'ISO2022JP', 'MS50220', 'x-windows-iso2022jp'],
		Shift_JIS: ['SJIS', 'shift-jis', 'x-sjis'],
		'Windows-31J': ['MS932', 'Cp943C', 'windows-31j'],
		'EUC-JP': ['EUC_JP', 'x-euc-jp'],
		'EUC-KR': ['EUC_KR'],
		'ks_c_5601-1987': ['MS949', 'x-windows-949'],
		'US-ASCII': ['ASCII', 'ANSI_X3.4-1968'],
		'ISO-8859-1': ['8859_1', 'ISO8859_1', 'latin1', 'ISO_8859-1:1987'],
		'ISO-8859-15': ['ISO8859_15_FDIS', '8859_15'],
		'windows-1251': ['Cp1251', 'win-1251'],
		'windows-874': ['MS874'],
		'KOI8-R': ['KOI8_R'],
		IBM850: ['Cp850'],
		GBK: ['MS936'],
	}),
)('%s is the label for %j', (label, names) => {
	expect([label, ...names].map((name) => resolveCharset(name).label)).toEqual(
		[label, ...names].fill(label),
	);
});

test.each(['klingon', 'base64', 'hex', '__proto__', 'constructor', 'ユー'])(
	'%s is no encoding',
	(name) => {
		expect(() => checkEncoding(name)).toThrow(`"${name}" is not known`);
		expect(() => resolveCharset(name)).toThrow(
			expect.objectContaining({ code: 'UNKNOWN_ENCODING' }),
		);
	},
);

test.each(['auto', 'JISAutoDetect', 'UTF-16', 'UTF-7'])('%s is for receiving only', (name) => {
	expect(() => checkEncoding(name)).not.toThrow();
	expect(() => resolveCharset(name)).toThrow('cannot be sent');
});

test.each([
	['JIS', 'aあ', '611b244224221b2842'],
	['JIS', 'あ\r\nあ', '1b244224221b28420d0a1b244224221b2842'],
	['JIS', 'ｶﾞ', '1b2442252c1b2842'],
	['JIS', '〜−', '1b24422141215d1b2842'],
	['MS50220', '①', '1b24422d211b2842'],
	['Shift_JIS', '表〜～ｶ£', '955c81608160b68192'],
	['Shift_JIS', 'か\u3099', '82aa'],
	['MS932', '①髙', '8740fbfc'],
	['EUC-JP', 'あ〜', 'a4a2a1c1'],
	['EUC-KR', '한', 'c7d1'],
	['MS949', '똠', '8c63'],
	['ISO-8859-1', 'é?e\u0301', 'e93fe9'],
])('%s writes %j', (name, text, hex) => {
	expect(encode(text, name).toString('hex')).toBe(hex);
});

test.each([
	['US-ASCII', 'é', '00E9'],
	['ISO-8859-1', '€', '20AC'],
	['JIS', '😀', '1F600'],
	['JIS', '①', '2460'],
	['JIS', '\x1b', '001B'],
	['Shift_JIS', '髙', '9AD9'],
	['EUC-JP', '한', 'D55C'],
	['EUC-KR', '똠', 'B620'],
])('%s refuses %j by name', (name, character, hex) => {
	expect(() => encode(`a${character}b`, name)).toThrow(`"${character}" (U+${hex})`);
});

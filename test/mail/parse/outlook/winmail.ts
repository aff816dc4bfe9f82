const uint32 = (value: number) => Buffer.from(Uint32Array.of(value).buffer);
const padded = (value: Buffer) =>
	Buffer.concat([uint32(value.length), value, Buffer.alloc(-value.length & 3)]);

const attribute = (level: number, id: number, value: Buffer) =>
	Buffer.concat([Buffer.of(level), uint32(id), uint32(value.length), value, Buffer.alloc(2)]);

/** A MAPI property: text, bytes, or an object. */
export function property(
	id: number,
	value: string | Buffer,
	type = typeof value === 'string' ? 0x1f : 0x102,
) {
	const bytes = typeof value === 'string' ? Buffer.from(`${value}\0`, 'utf16le') : value;
	return Buffer.concat([uint32(id * 0x10000 + type), uint32(1), padded(bytes)]);
}

/** A list of two numbers under a name, as Outlook adds many of. */
const NAMED_PROPERTY = Buffer.concat([
	uint32(0x8001_1003),
	Buffer.alloc(16),
	uint32(1),
	padded(Buffer.from('ab\0', 'utf16le')),
	...[2, 7, 8].map(uint32),
]);

const propertyList = (properties: Buffer[]) =>
	Buffer.concat([uint32(properties.length + 1), NAMED_PROPERTY, ...properties]);

export const attachment = (shortName: string, content: string, ...properties: Buffer[]) =>
	Buffer.concat([
		attribute(2, 0x69002, Buffer.alloc(14)),
		attribute(2, 0x18010, Buffer.from(`${shortName}\0`, 'latin1')),
		attribute(2, 0x6800f, Buffer.from(content)),
		attribute(2, 0x69005, propertyList(properties)),
	]);

/** In code page 1251. */
export const winmail = (properties: Buffer[], ...attachments: Buffer[]) =>
	Buffer.concat([
		Buffer.from('789f3e220100', 'hex'),
		attribute(1, 0x69007, Buffer.concat([uint32(1251), uint32(0)])),
		attribute(1, 0x69003, propertyList(properties)),
		...attachments,
	]);

/** The first example of MS-OXRTFCP. */
export const COMPRESSED_RTF = Buffer.from(
	'2d0000002b0000004c5a4675f1c5c7a703000a007263706731323542320af32068656c090020627705b06c647d0a800fa0',
	'hex',
);

export const RICH_WINMAIL = winmail(
	[property(0x1013, Buffer.from('<p>\xc4\xe0<img src="cid:logo">', 'latin1'))],
	attachment('\xd1\xf7\xb8\xf2.txt', 'one'),
	attachment('LOGO~1.PNG', 'two', property(0x3707, 'logo ü.png'), property(0x3712, 'logo')),
	attachment(
		'Note',
		'',
		property(
			0x3701,
			Buffer.concat([
				Buffer.alloc(16),
				winmail([property(0x1000, 'three')], attachment('b.txt', 'four')),
			]),
			0x0d,
		),
	),
);

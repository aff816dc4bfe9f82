import CFB from 'cfb';

/** By property ID: Unicode text, 8-bit text, bytes, a number or a time. */
export type Fields = Record<number, string | { ansi: Buffer } | Buffer | number | Date>;

export interface Contents {
	recipients?: Fields[];
	/** An attachment's fields, or those and the email that it holds. */
	attachments?: Array<Fields | [Fields, Fields, Contents]>;
}

const hex = (number: number, digits: number) =>
	number.toString(16).toUpperCase().padStart(digits, '0');

function addFields(file: CFB.CFB$Container, path: string, fields: Fields, headerBytes: number) {
	const add = (name: string, bytes: Buffer) =>
		CFB.utils.cfb_add(file, `${path}/${name}`, bytes, { unsafe: true });
	const fixed = [Buffer.alloc(headerBytes)];
	for (const [key, value] of Object.entries(fields)) {
		const stream = `__substg1.0_${hex(Number(key), 4)}`;
		if (typeof value === 'string') add(`${stream}001F`, Buffer.from(value, 'utf16le'));
		else if (Buffer.isBuffer(value)) add(`${stream}0102`, value);
		else if (typeof value === 'object' && 'ansi' in value) add(`${stream}001E`, value.ansi);
		else {
			const entry = Buffer.alloc(16);
			const isTime = typeof value !== 'number';
			entry.writeUInt32LE(Number(key) * 0x10000 + (isTime ? 0x40 : 3));
			entry.writeBigUInt64LE(
				isTime ? BigInt(value.getTime() + 11_644_473_600_000) * 10_000n : BigInt(value),
				8,
			);
			fixed.push(entry);
		}
	}
	add('__properties_version1.0', Buffer.concat(fixed));
}

function addMessage(file: CFB.CFB$Container, path: string, fields: Fields, contents: Contents) {
	addFields(file, path, fields, path ? 24 : 32);
	for (const [index, recipient] of (contents.recipients ?? []).entries()) {
		addFields(file, `${path}/__recip_version1.0_#${hex(index, 8)}`, recipient, 8);
	}
	for (const [index, entry] of (contents.attachments ?? []).entries()) {
		const storage = `${path}/__attach_version1.0_#${hex(index, 8)}`;
		addFields(file, storage, Array.isArray(entry) ? entry[0] : entry, 8);
		if (Array.isArray(entry))
			addMessage(file, `${storage}/__substg1.0_3701000D`, entry[1], entry[2]);
	}
}

/** An Outlook .msg file, in a container that another library writes. */
export function msg(fields: Fields, contents: Contents = {}): Buffer {
	const file = CFB.utils.cfb_new();
	addMessage(file, '', fields, contents);
	return Buffer.from(CFB.write(file, { type: 'buffer' }));
}

export const uncompressedRtf = (rtf: string) => Buffer.from(`${'\0'.repeat(8)}MELA\0\0\0\0${rtf}`);

export const HTML_IN_RTF = uncompressedRtf(
	String.raw`{\rtf1\ansi\ansicpg1252\fromhtml1 {\fonttbl{\f0\fcharset0 A;}{\f1\fcharset204 B;}}` +
		String.raw`{\*\htmltag64 <p title="\'e9">}\htmlrtf {\f1\htmlrtf0 \'c4\'e0 {\*\htmltag84 &amp;}\htmlrtf &\htmlrtf0  a<b\htmlrtf }\htmlrtf0 ` +
		String.raw`{\*\mhtmltag84 <img src="http://x">}{\*\htmltag84 <img src="cid:logo">}\htmlrtf\par\htmlrtf0 {\*\htmltag72 </p>}}`,
);
export const HTML_OF_RTF = '<p title="é">Да &amp; a&lt;b<img src="cid:logo"></p>';

export const INVOICE_MSG = msg(
	{
		0x0037: 'Rechnung für März',
		0x0039: new Date('2027-01-04T09:30:00Z'),
		0x0042: 'Lee, Jörg',
		0x0065: '/O=ACME/CN=JOERG',
		0x5d02: 'joerg@acme.example',
		0x1035: '<invoice@acme.example>',
		0x1042: '<order@example.com>',
		0x1000: 'Bitte zahlen.\r\n',
		0x1009: HTML_IN_RTF,
	},
	{
		recipients: [
			{ 0x0c15: 1, 0x3001: 'Desk', 0x3003: 'desk@example.com' },
			{ 0x0c15: 2, 0x3001: 'Bo', 0x3003: '/O=X/CN=BO', 0x39fe: 'bo@example.com' },
		],
		attachments: [
			{ 0x3707: "März's.pdf", 0x3701: Buffer.from(`%PDF-1.4 ${'x'.repeat(5000)}`) },
			{ 0x3704: 'logo.png', 0x3712: 'logo', 0x3701: Buffer.from('png') },
			[
				{ 0x3001: 'Order 7' },
				{ 0x0037: 'Order 7', 0x0c1f: 'ann@shop.example', 0x0039: new Date('2026-12-01T00:00:00Z') },
				{ attachments: [{ 0x3707: 'order.csv', 0x3701: Buffer.from('a,b') }] },
			],
		],
	},
);

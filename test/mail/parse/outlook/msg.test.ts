import { randomBytes } from 'node:crypto';

import { base64Part, multipart, parse, part } from '../samples';
import { type Contents, HTML_IN_RTF, HTML_OF_RTF, INVOICE_MSG, msg, uncompressedRtf } from './msg';
import { property, winmail } from './winmail';

const attached = (bytes: Buffer) =>
	multipart(
		'mixed',
		part('text/plain', 'See'),
		base64Part('application/octet-stream; name=a.msg', bytes),
	);

test('an .msg gives its head, both bodies and its files', async () => {
	const message = await parse(INVOICE_MSG);
	expect(message).toMatchObject({
		subject: 'Rechnung für März',
		date: new Date('2027-01-04T09:30:00Z'),
		messageId: '<invoice@acme.example>',
		references: ['<order@example.com>'],
		addresses: {
			from: [{ name: 'Lee, Jörg', address: 'joerg@acme.example' }],
			to: [{ name: 'Desk', address: 'desk@example.com' }],
			cc: [{ name: 'Bo', address: 'bo@example.com' }],
		},
		text: 'Bitte zahlen.\n',
		html: HTML_OF_RTF,
		files: [
			{ fileName: "März's.pdf", contentType: 'application/pdf', inline: false },
			{ fileName: 'logo.png', inline: true, content: Buffer.from('png') },
			{ fileName: 'Order 7.eml', contentType: 'message/rfc822' },
		],
		warnings: [],
	});
	expect(await parse(message.files[2].content)).toMatchObject({
		subject: 'Order 7',
		names: ['order.csv'],
	});
});

test('the headers with which it was received win, except those about its parts', async () => {
	const headers = 'From: Ann <ann@example.com>\r\nList-Id: <a>\r\nContent-Type: image/png\r\n\r\n';
	expect(
		await parse(
			msg({
				0x007d: headers,
				0x0c1f: 'b@example.com',
				0x0037: 'a\r\nBcc: c@example.com',
				0x1000: 'Hi',
			}),
		),
	).toMatchObject({
		addresses: { from: [{ address: 'ann@example.com' }], bcc: [] },
		kind: 'list',
		text: 'Hi',
	});
});

test.each([{ 0x3ffd: 932 }, { 0x3fde: 50220 }])(
	'8-bit text is read in the code page of %j',
	async (page) => {
		const subject = { ansi: Buffer.from('93fa967b8cea', 'hex') };
		expect(await parse(msg({ ...page, 0x0037: subject } as never))).toMatchObject({
			subject: '日本語',
			warnings: [],
		});
	},
);

test('a body that is only RTF gives its text and a file', async () => {
	const bytes = msg({ 0x1009: uncompressedRtf(String.raw`{\rtf1 Hi}`) });
	expect(await parse(bytes)).toMatchObject({ text: 'Hi', html: '', names: ['body.rtf'] });
});

test('HTML inside the RTF of winmail.dat comes out as HTML, also beside a plain text', async () => {
	const file = base64Part('application/ms-tnef', winmail([property(0x1009, HTML_IN_RTF)]));
	expect(await parse(multipart('mixed', part('text/plain', 'Text'), file))).toMatchObject({
		text: 'Text',
		html: HTML_OF_RTF,
	});
});

test('a file too large for the allocation table in the header arrives whole', async () => {
	const content = randomBytes(8_000_000);
	const { files } = await parse(msg({}, { attachments: [{ 0x3707: 'a.bin', 0x3701: content }] }));
	expect(files[0].content.equals(content)).toBe(true);
});

test('an attached .msg is a file, or is unpacked with the sender of each file', async () => {
	expect((await parse(attached(INVOICE_MSG))).names).toEqual(['a.msg']);
	const { files } = await parse(attached(INVOICE_MSG), { unpackAttachedMessages: true });
	expect(files.map(({ fileName, origin }) => [fileName, origin?.from[0].address])).toEqual([
		["März's.pdf", 'joerg@acme.example'],
		['logo.png', 'joerg@acme.example'],
		['order.csv', 'ann@shop.example'],
	]);
});

function withCircularDirectory() {
	const bytes = Buffer.from(INVOICE_MSG);
	const directory = bytes.readUInt32LE(48);
	bytes.writeUInt32LE(directory, (bytes.readUInt32LE(76) + 1) * 512 + directory * 4);
	return bytes;
}

test.each([
	['cut short', INVOICE_MSG.subarray(0, -3000)],
	['circular', withCircularDirectory()],
])('one that is %s is unreadable, and stays a file where it is attached', async (_, bytes) => {
	expect((await parse(bytes)).unreadable).toBe('The .msg file is damaged');
	expect(await parse(attached(bytes), { unpackAttachedMessages: true })).toMatchObject({
		names: ['a.msg'],
		warnings: [expect.stringContaining('damaged')],
	});
});

test('nested emails stay small, up to the limit', async () => {
	const nested = (depth: number): Contents =>
		depth ? { attachments: [[{}, {}, nested(depth - 1)]] } : {};
	expect((await parse(msg({}, nested(45)))).files[0].content.length).toBeLessThan(20_000);
	expect((await parse(msg({}, nested(51)))).unreadable).toContain('50 deep');
});

const ANN = { name: 'Ann Lee', address: 'ann@example.com' };
const BO = { name: 'Bo@Work', address: 'bo@example.com' };
const recipients = [ANN, BO].map(({ name, address }) => ({ 0x3001: name, 0x39fe: address }));

test.each([
	['Ann Lee; Bo@Work', [ANN, BO]],
	['Ann Lee <ann@example.com>, Bo@Work', [ANN, BO]],
	['"Ann Lee", "Bo@Work" <bo@example.com>', [ANN, BO]],
	['"Ann Lee" <>, cy@example.com', [ANN, BO, { name: '', address: 'cy@example.com' }]],
	['Ann Lee <alias@example.com>', [{ ...ANN, address: 'alias@example.com' }]],
])('the kept header To: %s gets the addresses that it lacks', async (to, expected) => {
	const { addresses } = await parse(msg({ 0x007d: `To: ${to}\r\n\r\n` }, { recipients }));
	expect(addresses.to).toEqual(expected);
});

test.each([
	'Bo@Work',
	'Bo @ Sales',
	'Jörg@Büro',
	'ceo@example.com',
	'Bo <ceo@example.com>',
	'Lee, Bo',
])('the name %s does not become an address', async (name) => {
	const path = '/o=Acme/cn=bo@example';
	const people = { recipients: [{ 0x3001: name, 0x3003: path }, recipients[0]] };
	expect((await parse(msg({ 0x0c1a: name, 0x0c1f: path }, people))).addresses).toMatchObject({
		from: [{ name, address: '' }],
		to: [{ name, address: '' }, ANN],
	});
});

test.each([
	['its creator sent it', { 0x4023: '/O=ACME/CN=BO' }, 'bo@example.com'],
	['another created it', { 0x4023: '/o=Acme/cn=cy' }, ''],
	['its creator is not known', {}, ''],
	[
		'it was sent for another',
		{ 0x4023: '/o=Acme/cn=bo', 0x5d01: 'bo@example.com', 0x0042: 'Cy', 0x0065: '/o=Acme/cn=cy' },
		'',
	],
])('the From address of an email from Exchange where %s', async (_, fields, address) => {
	const sent = { 0x0c1a: 'Bo', 0x0c1f: '/o=Acme/cn=bo', 0x5d0a: 'bo@example.com', ...fields };
	expect((await parse(msg(sent))).addresses.from[0].address).toBe(address);
});

test('a clear-signed one gives its body once', async () => {
	const signed = multipart(
		'signed',
		part('text/plain', 'Pay.'),
		base64Part('application/pkcs7-signature', 's'),
	);
	const attachments = [{ 0x370e: 'multipart/signed', 0x3701: Buffer.from(signed) }];
	expect(
		await parse(msg({ 0x1000: 'Pay.', 0x1013: '<p>Pay.</p>' }, { attachments })),
	).toMatchObject({
		text: 'Pay.',
		html: '<p>Pay.</p>',
		files: [{ contentType: 'application/pkcs7-signature' }],
	});
});

test('a kept header may be longer than one that is sent', async () => {
	const bytes = msg({ 0x007d: `X-Info: ${'a'.repeat(5000)}\r\n\r\n`, 0x1000: 'Hi' });
	expect(await parse(bytes)).toMatchObject({ text: 'Hi', unreadable: '' });
});

test('an attached email has the same bytes each time', async () => {
	const [first, second] = [await parse(INVOICE_MSG), await parse(INVOICE_MSG)];
	expect(first.files[2].sha256).toBe(second.files[2].sha256);
});

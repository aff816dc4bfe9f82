import iconv from 'iconv-lite';

import { readAttachments } from '../../../../nodes/mail/parse/attachmentText/attachmentText';
import { INVOICE_MSG } from '../../../mail/parse/outlook/msg';
import {
	docx,
	paragraph,
	pdf,
	PDF_SCAN,
	pdfStream,
	pdfText,
	WORD,
	xlsx,
	xlsxBomb,
	zip,
} from '../../../support/documents';
import { type SampleFile, sampleMail } from '../../../support/sampleMail';
import { parser } from './setup';

async function itemsOf(files: SampleFile[] | undefined, options = {}, output = 'table') {
	const parameters = { output, options: { readAttachments: true, ...options } };
	return (await parser([sampleMail('a', { files })], parameters).run()).map(
		({ json }) => json as any,
	);
}

/** The name tells nothing, so that the content has to. */
async function read(content: string | Buffer, options = {}, type?: string) {
	const [json] = await itemsOf([{ name: 'f', content, type }], options);
	expect(json.unreadable).toBe('');
	return {
		text: json.attachmentText.replace(/^--- f ---\n/, ''),
		unread: json.unreadAttachments.map(({ fileName, reason }) => `${fileName} ${reason}`),
	};
}

const INVOICE = pdf([pdfText('Invoice 1042', 'Total 12.50')]);
const PNG = Buffer.from('\x89PNG\r\n\x1a\n\0\0', 'latin1');
const CFB = Buffer.from('d0cf11e0a1b11ae10000', 'hex');

test.each(['table', 'full', 'compact'])(
	'%s gains the fields only with the option',
	async (output) => {
		const files = [
			{ name: 'a.pdf', content: INVOICE },
			{ name: 'b.csv', content: 'x;y\r\n1;2\r\n' },
			{ name: 'logo.png', content: PNG, type: 'image/png', cid: 'logo' },
		];
		const [[on], [off]] = await Promise.all([
			itemsOf(files, { attachments: 'none' }, output),
			itemsOf(files, { attachments: 'none', readAttachments: false }, output),
		]);
		expect(on).toEqual({
			...off,
			attachmentText: '--- a.pdf ---\nInvoice 1042\nTotal 12.50\n\n--- b.csv ---\nx;y\n1;2',
			unreadAttachments: [],
		});
		expect(off).not.toHaveProperty('attachmentText');
		expect(await itemsOf(undefined, {}, output)).toMatchObject([
			{ attachmentText: '', unreadAttachments: [] },
		]);
	},
);

test('it follows the options that choose files, and gives each item its own file', async () => {
	const files = [
		{ name: 'a.pdf', content: INVOICE },
		{ name: 'b.csv', content: 'x' },
		{ name: 'c.pdf', content: pdf([PDF_SCAN]) },
	];
	expect(await itemsOf(files, { attachmentTypes: 'pdf', itemPerAttachment: true })).toMatchObject([
		{ attachmentText: '--- a.pdf ---\nInvoice 1042\nTotal 12.50', unreadAttachments: [] },
		{ unreadAttachments: [{ fileName: 'c.pdf', reason: 'scan' }] },
	]);
});

const JAPANESE = '品名,金額\n請求書の用紙,千二百円';
const run = (text: string, style = '') => `<w:r><w:rPr>${style}</w:rPr><w:t>${text}</w:t></w:r>`;
const cell = (text: string) => `<w:tc>${paragraph(text)}</w:tc>`;
const margin = (tag: string, text: string) => `<w:${tag} ${WORD}>${paragraph(text)}</w:${tag}>`;

test.each<[string, string | Buffer, string | RegExp, object?, string?]>([
	['a PDF after a warning', Buffer.concat([Buffer.from('Notice: x\n'), INVOICE]), /^Invoice 1042/],
	['a PDF with a blank page', pdf([pdfText('One'), '', pdfText('Three')]), 'One\n\nThree'],
	['a number broken at its hyphen', pdf([pdfText('Pay INV-', 'A77 now')]), /^Pay INV-\n?A77 now$/],
	[
		'a PDF with raised and small digits',
		pdf([
			'BT /F 10 Tf 50 780 Td ($19) Tj /F 6 Tf 4 Ts (99) Tj /F 10 Tf 0 Ts ( or 7) Tj /F 7 Tf (50) Tj /F 10 Tf ( or 1) Tj (20) Tj ET',
		]),
		'$19^99 or 7 50 or 120',
	],
	[
		'a scan with a text layer',
		pdf([`${PDF_SCAN} ${pdfText(...Array(20).fill('Some real words'))}`]),
		/^Some/,
	],
	['HTML that is called PDF', '<html><p>Not <b>found', 'Not found', {}, 'application/pdf'],
	[
		'XML',
		Buffer.from('<?xml version="1.0" encoding="KOI8-R"?><a>\xc4\xc1</a>', 'latin1'),
		/<a>да<\/a>$/,
	],
	['a declared charset', iconv.encode('да', 'cp866'), 'да', {}, 'text/csv; charset=cp866'],
	['the Encoding option', iconv.encode('да', 'cp866'), 'да', { encoding: 'cp866' }],
	['XML below many comments', `${'<!-- a -->'.repeat(60)}<a/>`, /<a\/>$/],
	['Shift_JIS', iconv.encode(JAPANESE, 'shift_jis'), JAPANESE],
	['UTF-16', Buffer.from('\ufeffa\tü', 'utf16le'), 'a\tü'],
	['a letter with From and To', 'From: A\nTo: B\nTotal: 5', 'From: A\nTo: B\nTotal: 5'],
	[
		'a Word table, header and footer',
		docx(`<w:tbl><w:tr>${cell('Paper')}${cell('12.50')}</w:tr></w:tbl>`, {
			'word/header1.xml': margin('hdr', 'Acme'),
			'word/footer1.xml': margin('ftr', 'IBAN DE02'),
			'word/footer2.xml': margin('ftr', 'IBAN DE02'),
		}),
		'Acme\n\nPaper\t12.50\n\nIBAN DE02',
	],
	...[
		[`<w:fldSimple w:instr="MERGEFIELD a">${run('Ann')}</w:fldSimple>`, 'Ann'],
		[
			`<w:r><w:ruby><w:rt>${run('やま')}</w:rt><w:rubyBase>${run('山')}</w:rubyBase></w:ruby></w:r>`,
			'やま山',
		],
		[`<w:bdo w:val="rtl">${run('Ann')}</w:bdo>`, 'Ann'],
		[
			`${run('9')}<w:r><w:br w:type="page"/></w:r>${run('10')}<w:r><w:cr/></w:r>${run('11')}`,
			'9\n10\n11',
		],
		[`${run('7')}<w:r><w:ptab w:alignment="right"/></w:r>${run('8')}`, '7 8'],
		[run('29', '<w:dstrike/>') + run('25', '<w:dstrike w:val="false"/>'), '~~29~~25'],
		[run('$19') + run('99', '<w:position w:val="8"/><w:sz w:val="19"/>'), '$19^99'],
		[
			run('In') +
				run('voice', '<w:position w:val="8"/>') +
				run('1') +
				run('2', '<w:position w:val="1"/>'),
			'Invoice12',
		],
		[
			'<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></m:oMath>',
			'1 2',
		],
	].map(([xml, text]): [string, Buffer, string] => [
		`Word's ${xml}`,
		docx(`<w:p>${xml}</w:p>`),
		text,
	]),
	[
		'a sheet with gaps',
		xlsx(
			'<row r="9"><c r="A9"><v>0.30000000000000004</v></c><c r="C9" t="str"><v>a\nb</v></c></row>',
		),
		'[Sheet: A]\n0.3\t\ta b',
	],
	[
		'a duration of over a day',
		xlsx(
			'<row r="1"><c r="A1" s="0"><v>1.5625</v></c><c r="B1" s="0"><v>0.375</v></c><c r="C1" s="0"><v>-0.0625</v></c></row>',
			{
				'xl/styles.xml': '<styleSheet><cellXfs><xf numFmtId="46"/></cellXfs></styleSheet>',
			},
		),
		'[Sheet: A]\n37:30:00\t09:00:00\t-01:30:00',
	],
	[
		'a clause that Word numbers from 4',
		docx(
			'<w:p><w:pPr><w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr></w:pPr><w:r><w:t>Pay</w:t></w:r></w:p>',
			{
				'word/numbering.xml': `<w:numbering ${WORD}><w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="4"/><w:numFmt w:val="decimal"/></w:lvl></w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>`,
			},
		),
		'* Pay',
	],
])('%s is read', async (_, content, text, ...rest) => {
	expect(await read(content, ...rest)).toEqual({
		text: typeof text === 'string' ? text : expect.stringMatching(text),
		unread: [],
	});
});

test("a PDF's form values, typed notes and embedded XML are read", async () => {
	const annotation = '/Type/Annot/Rect[0 0 99 20]/Subtype';
	const file = pdf([pdfText('Order')], {
		catalog: '/AcroForm<</Fields[3 0 R]>>/Names<</EmbeddedFiles<</Names[(factur-x.xml) 5 0 R]>>>>',
		page: '/Annots[3 0 R 4 0 R]',
		objects: [
			`<<${annotation}/Widget/FT/Tx/T(Amount)/V(99.00)>>`,
			`<<${annotation}/FreeText/Contents(Paid)>>`,
			'<</Type/Filespec/F(factur-x.xml)/EF<</F 6 0 R>>>>',
			pdfStream('<Total>99.00</Total>'),
		],
	});
	expect(await read(file)).toEqual({
		text: 'Order\nAmount: 99.00\nPaid\n\n--- f/factur-x.xml ---\n<Total>99.00</Total>',
		unread: [],
	});
});

test('files within files are named by their path, and a bad one spares the others', async () => {
	const mail = sampleMail('Inner', { files: [{ name: 'a.pdf', content: INVOICE }] });
	const { text, unread } = await read(
		zip({ 'x/': '', '__MACOSX/._a': '\0', 'bad.pdf': '%PDF-1.4 x', 'x/請求\n.eml': mail }),
	);
	expect(unread).toEqual(['f/bad.pdf damaged']);
	expect(text).toMatch(/--- f\/x\/請求 .eml ---\nFrom: Billing[^]*Subject: Inner\n\nHello/);
	expect(text).toMatch(/--- f\/x\/請求 .eml\/a.pdf ---\nInvoice 1042\nTotal 12.50$/);
});

test('an .msg is read with its files', async () => {
	expect((await read(INVOICE_MSG)).text).toMatch(
		/^Subject: Rechnung für März$[^]*^--- f\/März's.pdf/m,
	);
});

/** Changes the first member's entry in the central directory. */
function patched(file: Buffer, offset: number, value: number) {
	file.writeUInt32LE(value, file.indexOf('PK\x01\x02') + offset);
	return file;
}
const nested = (depth: number): Buffer => zip({ z: depth ? nested(depth - 1) : 'x' });
const password = `/O(${'o'.repeat(32)})/U(${'u'.repeat(32)})`;

test.each<[string, string | Buffer, string]>([
	['a scanned page among others', pdf([pdfText('One'), PDF_SCAN, pdfText('Three')]), 'f scan'],
	['a scan with a stamp', pdf([`${PDF_SCAN} ${pdfText('Scanned with an app')}`]), 'f scan'],
	['letters drawn as shapes', pdf(['9 9 5 5 re f '.repeat(50)]), 'f scan'],
	['a photo', PNG, 'f scan'],
	[
		'a locked PDF',
		pdf([''], { trailer: `/Encrypt<</Filter/Standard/V 1/R 2/P -4${password}>>` }),
		'f encrypted',
	],
	[
		'a locked Word file',
		Buffer.concat([CFB, Buffer.from('EncryptedPackage', 'utf16le')]),
		'f encrypted',
	],
	['a locked ZIP', patched(zip({ a: 'x'.repeat(999) }), 8, 0x80001), 'f/a encrypted'],
	['half a PDF', INVOICE.subarray(0, 90), 'f damaged'],
	['half a ZIP', zip({ a: 'x' }).subarray(0, 40), 'f damaged'],
	['a wrong checksum', patched(zip({ a: 'x' }), 16, 1), 'f/a damaged'],
	['a ZIP that understates its size', patched(zip({ a: 'x'.repeat(9999) }), 24, 9), 'f/a damaged'],
	['an empty file', '', 'f damaged'],
	['a blank PDF', pdf(['']), 'f unsupported'],
	['a blank workbook', xlsx(''), 'f unsupported'],
	['an old Word file', CFB, 'f unsupported'],
	[
		'slides',
		zip({ '[Content_Types].xml': '<a/>', 'ppt/presentation.xml': '<a/>' }),
		'f unsupported',
	],
	['a ZIP bomb', patched(zip({ a: 'x' }), 24, 2 ** 31), 'f/a tooLarge'],
	[
		'too many files',
		zip(Object.fromEntries([...Array(1001).keys()].map((n) => [n, 'x']))),
		'f tooLarge',
	],
	['too deep a nest', nested(9), 'f/z/z/z/z/z/z tooLarge'],
	['too many pages', pdf(Array(2001).fill(pdfText('a'))), 'f tooLarge'],
])('%s is marked and listed', async (_, content, unread) => {
	expect(await read(content)).toEqual({
		text: expect.stringMatching(/^\[Not read: .+\]$/m),
		unread: [unread],
	});
});

test('a file that exhausts the memory costs only itself', async () => {
	const [[bombed], other] = await Promise.all([
		itemsOf([
			{ name: 'a.xlsx', content: xlsxBomb() },
			{ name: 'b.pdf', content: INVOICE },
		]),
		read(INVOICE),
	]);
	expect(bombed.unreadAttachments).toEqual([{ fileName: 'a.xlsx', reason: 'tooLarge' }]);
	expect(bombed.attachmentText).toContain('Total 12.50');
	expect(other.unread).toEqual([]);
});

test('Max Attachment Text is for the whole email, and every cut is marked', async () => {
	const files = ['abc', 'd😀f', 'g'].map((content, n) => ({ name: `${n}`, content }));
	const mark = '[Not read: the text is cut here, at Max Attachment Text]';
	expect(await itemsOf(files, { maxAttachmentText: 5 })).toMatchObject([
		{
			attachmentText: `--- 0 ---\nabc\n\n--- 1 ---\nd\n${mark}\n\n--- 2 ---\n${mark}`,
			unreadAttachments: ['1', '2'].map((fileName) => ({ fileName, reason: 'cut' })),
		},
	]);
	const pages = pdf([pdfText('abc'), pdfText('def')]);
	expect((await read(pages, { maxAttachmentText: 3 })).unread).toEqual(['f cut']);
	expect((await read('x'.repeat(100_001))).unread).toEqual(['f cut']);
	expect((await read('x'.repeat(100_001), { maxAttachmentText: 0 })).unread).toEqual([]);
});

test('large files that wait their turn are not blamed for each other', async () => {
	const content = Buffer.alloc(30e6, 'x');
	const file = { fileName: 'f', contentType: '', content, inline: false, contentId: '' };
	const options = { encoding: 'auto', preferMessageEncoding: true };
	const results = await Promise.all(
		Array.from({ length: 20 }, () => readAttachments([file], 9, options)),
	);
	expect(results.map((texts) => texts.get(file)![0].reason)).toEqual(Array(20).fill('cut'));
}, 120_000);

import { encode } from 'iconv-lite';

import { type Format, invoice } from './documents';
import { base64Part, filePart, htmlPart, msgFile, multipart, signed, textPart } from './mimeParts';
import { Random } from './Random';

const KB = 1000;
const MB = 1000 * KB;

const LEGACY_TEXTS = [
	['ISO-2022-JP', 'お見積もりをお送りします。'],
	['Shift_JIS', 'ご注文ありがとうございます。'],
	['EUC-KR', '주문해 주셔서 감사합니다.'],
	['KOI8-R', 'Спасибо за ваш заказ.'],
	['windows-1252', 'Vielen Dank für Ihre Bestellung.'],
];

function textAndHtml(random: Random, bytes: number) {
	return multipart('alternative', [textPart(random, bytes / 3), htmlPart(random, (bytes * 2) / 3)]);
}

function withFiles(random: Random, bytes: number, count: number) {
	const files = Array.from({ length: count }, (_, index) =>
		filePart(random, `document-${index + 1}.pdf`, bytes / count),
	);
	return multipart('mixed', [textAndHtml(random, 3 * KB), ...files]);
}

function withMsg(random: Random, bytes: number) {
	const headers = 'Content-Type: application/vnd.ms-outlook; name=order.msg';
	return multipart('mixed', [textPart(random, KB), base64Part(headers, msgFile(random, bytes))]);
}

function withInvoice(format: Format, positions: number) {
	const headers = `Content-Type: application/octet-stream; name=invoice.${format}`;
	return (random: Random) =>
		multipart('mixed', [
			textPart(random, KB),
			base64Part(headers, invoice(random, format, positions)),
		]);
}

const BODIES = {
	/** In each 20 mails: 14 of text and HTML, 5 with smaller attachments and 1 with large ones. */
	mix(random: Random, index: number) {
		const files = random.between(1, 4);
		if (index % 20 === 10) return withFiles(random, random.between(MB, 3 * MB), files);
		if (index % 4 === 1) return withFiles(random, random.between(50 * KB, 500 * KB), files);
		return textAndHtml(random, random.between(5 * KB, 60 * KB));
	},
	small: (random: Random) => textPart(random, KB),
	huge: (random: Random) => withFiles(random, 25 * MB, 1),
	text: (random: Random) => textPart(random, 25 * MB),
	html: (random: Random) => htmlPart(random, 2 * MB),
	signed: (random: Random) => signed(withFiles(random, random.between(20 * KB, 200 * KB), 1)),
	hugeSigned: (random: Random) => signed(withFiles(random, 15 * MB, 1)),
	outlook: (random: Random) => withMsg(random, random.between(20 * KB, 200 * KB)),
	hugeOutlook: (random: Random) => withMsg(random, 15 * MB),
	images: (random: Random) =>
		multipart('related', [
			'Content-Type: text/html\r\n\r\n<p>Our offer</p><img src="cid:photo">',
			base64Part('Content-Type: image/png\r\nContent-ID: <photo>', random.bytes(50 * KB)),
		]),
	newsletter: (random: Random) => htmlPart(random, random.between(20 * KB, 100 * KB)),
	pdf: withInvoice('pdf', 30),
	longPdf: withInvoice('pdf', 20_000),
	docx: withInvoice('docx', 30),
	longDocx: withInvoice('docx', 20_000),
	xlsx: withInvoice('xlsx', 30),
	longXlsx: withInvoice('xlsx', 20_000),
	csv: withInvoice('csv', 30),
	longCsv: withInvoice('csv', 20_000),
	zip: withInvoice('zip', 30),
	longZip: withInvoice('zip', 20_000),
	legacy(random: Random) {
		const [charset, sentence] = random.pick(LEGACY_TEXTS);
		const text = `${sentence}\r\n`.repeat(random.between(50, 500));
		return base64Part(
			`Content-Type: text/plain; charset=${charset}`,
			Buffer.from(encode(text, charset)),
		);
	},
};

export type Workload = keyof typeof BODIES;

/** A smaller count gives the first mails of a larger one. One mail in 100 is from each sender. */
export function* generateMails(workload: Workload, count: number, seed: string) {
	const random = new Random(`${workload} ${seed}`);
	for (let index = 0; index < count; index++) {
		yield [
			`From: Sender ${index % 100} <sender-${index % 100}@example.com>`,
			'To: inbox@example.com',
			`Subject: Order ${random.between(0, 1e6)}`,
			`Date: ${new Date(Date.UTC(2026, 0, 1, 0, index)).toUTCString()}`,
			`Message-ID: <${index}.${workload}@example.com>`,
			'MIME-Version: 1.0',
			BODIES[workload](random, index),
		].join('\r\n');
	}
}

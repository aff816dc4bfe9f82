import { encode } from 'iconv-lite';
import { createTransport } from 'nodemailer';

const MAILS = [
	{
		from: 'Billing <billing@supplier.example>',
		subject: 'Invoice 1042',
		text: 'The invoice and its positions are attached.',
		attachments: [
			{ filename: 'invoice-1042.pdf', content: '%PDF-1.4\n% A stand-in for an invoice\n%%EOF\n' },
			{ filename: 'positions.csv', content: 'item,amount\nPaper,12.50\nToner,89.00\n' },
		],
	},
	{
		from: '"Einkauf, Köln" <einkauf@customer.example>',
		subject: 'Rückfrage zur Lieferung',
		html: '<p>Guten Tag,</p><p>wann kommt die <b>Bestellung 77</b>?</p>',
	},
	{
		from: '営業部 <sales@partner.example>',
		subject: 'お見積もりの件',
		alternatives: [
			{
				contentType: 'text/plain; charset=Shift_JIS',
				content: Buffer.from(encode('お見積もりをお願いします。', 'Shift_JIS')),
			},
		],
	},
];

export function sampleMails(to: string) {
	const composer = createTransport({ streamTransport: true, buffer: true, newline: 'windows' });
	return Promise.all(
		MAILS.map(async (mail) => (await composer.sendMail({ ...mail, to })).message as Buffer),
	);
}

import { encode } from 'iconv-lite';
import { createTransport } from 'nodemailer';
import type { SendMailOptions } from 'nodemailer';

import { pdf, pdfText } from '../support/documents';

/** The name under which the demo's mailboxes would write their sender checks. */
export const CHECKER = 'mx.example.com';

const checked = (result: string) => ({
	'Authentication-Results': `${CHECKER}; dmarc=${result} header.from=supplier.example`,
});

const MAILS = [
	{
		from: 'Billing <billing@supplier.example>',
		subject: 'Invoice 1042',
		headers: checked('pass'),
		text: 'The invoice and its positions are attached.',
		attachments: [
			{ filename: 'invoice-1042.pdf', content: pdf([pdfText('Invoice 1042', 'Total 101.50 EUR')]) },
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

export const FORGED_INVOICE = {
	...MAILS[0],
	subject: 'Our bank details have changed',
	headers: checked('fail'),
};

export const OUT_OF_OFFICE = {
	from: 'office@customer.example',
	subject: 'Automatic reply: Your order',
	headers: { 'Auto-Submitted': 'auto-replied' },
	text: 'We are closed until Monday.',
};

export function sampleMails(to: string, mails: SendMailOptions[] = MAILS) {
	const composer = createTransport({ streamTransport: true, buffer: true, newline: 'windows' });
	return Promise.all(
		mails.map(async (mail) => (await composer.sendMail({ ...mail, to })).message as Buffer),
	);
}

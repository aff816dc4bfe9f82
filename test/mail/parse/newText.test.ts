import { parse, part } from './samples';

const ANN = 'Ann <ann@example.com>';

const read = (text: string, subject: string, ...headers: string[]) =>
	parse(Buffer.from([`Subject: ${subject}`, ...headers, '', text].join('\n')));
const newText = async (text: string, subject: string, ...headers: string[]) =>
	(await read(text, subject, ...headers)).newText;

test.each([
	`On Tue, Mar 3, 2026 at 9:15 AM ${ANN} wrote:`,
	'On Tue, Mar 3, 2026 at 9:15\u202fAM Ann <\nann@example.com> wrote:',
	`> On Mar 3, 2026, at 09:15, ${ANN} wrote:\n>`,
	'On 3/3/26 09:15, Ann wrote:',
	'Ann wrote:',
	`Am Di., 3. März 2026 um 09:15 Uhr schrieb ${ANN}:`,
	`> Am 03.03.2026 um 09:15 schrieb ${ANN}:\n>`,
	`${ANN} schrieb am Di., 3. März 2026, 09:15:`,
	`Le mar. 3 mars 2026 à 09:15, ${ANN} a\nécrit\u00a0:`,
	'Le 03/03/2026 à 09:15, Ann a écrit :',
	`El mar, 3 mar 2026 a las 9:15, Ann (<ann@example.com>)\nescribió:`,
	'El 3/3/26 a las 9:15, Ann escribió:',
	`2026年3月3日(火) 9:15 ${ANN}:`,
	`> 2026/03/03 9:15、${ANN}のメール:\n>`,
	'On 2026/03/03 9:15, Ann wrote:',
	'Ann さんは書きました:',
	'Ann 写道：',
	`2026년 3월 3일 (화) 오전 9:15, ${ANN}님이 작성:`,
	`> 2026. 3. 3. 오전 9:15, ${ANN} 작성:\n>`,
	`Op di 3 mrt 2026 om 09:15 schreef ${ANN}:`,
	'W dniu 3.03.2026 o 09:15, Ann pisze:',
	`вт, 3 мар. 2026 г. в 09:15, ${ANN}:`,
	`${ANN} 于2026年3月3日周二 09:15写道：`,
	`Il giorno mar 3 mar 2026 alle ore 09:15 Ann <\nann@example.com> ha\nscritto:`,
	`> ${ANN} kirjoitti 3.3.2026 kello 9.15:\n>`,
	'26. 3. 3. 09:15에 Ann 이(가) 쓴 글:',
])('drops the quote under %j', async (attribution) => {
	expect(await newText(`Yes.\n\n${attribution}\n\n> Well?\n>\n>> Hm\n`, 'Re: a')).toBe('Yes.');
});

test.each([
	['-----Original Message-----\nFrom:', 'Sent:', 'Subject:'],
	['________________________________\nVon:', 'Gesendet:', 'Betreff:'],
	['De\u00a0:', 'Envoyé\u00a0:', 'Objet\u00a0:'],
	['De:', 'Enviado el:', 'Asunto:'],
	['差出人:', '送信日時:', '件名:'],
	['보낸 사람:', '보낸 날짜:', '제목:'],
])("drops Outlook's history under %j", async (from, sent, subject) => {
	expect(
		await newText(`Yes.\n\n${from} ${ANN}\n${sent} 2026\n${subject} a\n\nWell?`, 'RE: a'),
	).toBe('Yes.');
});

const THREAD = ['From: Bo <bo@example.com>', `To: ${ANN}`, 'In-Reply-To: <a@example.com>'];

test.each([
	[
		'VS: Tilaus',
		`Lähettäjä: ${ANN}\nLähetetty: 3. maaliskuuta 2026 9.15\nVastaanottaja: Bo\nAihe: Tilaus`,
	],
	['YNT: Sipariş', '*Kimden:* Ann\n*Gönderildi:* 3 Mart 2026 09:15\n*Konu:* Sipariş'],
	[
		'Another subject',
		`Van: ${ANN}\nVerzonden: 3 maart 2026 09:15\nAan: bo@example.com\nOnderwerp: Order`,
	],
])('drops the header block in any language, under the subject %s', async (subject, heading) => {
	expect(await newText(`Yes.\n\n${heading}\n\nWell?`, subject, ...THREAD)).toBe('Yes.');
});

test.each([
	['Re: Order', 'My details:\nName: Bo\nEmail: bo@example.com\nDate: 3 March 2026 09:15\nRoom: 4'],
	['Re: Order', 'Hi\n\nEmail: bo@example.com\nPickup: 2026-03-03 09:15\nName: Bo\nSeats: 2'],
	['Re: Order', 'Hi\n\nTicket: 7\nTitle: Order\nDue: 2026-03-03 09:15'],
	[
		'Re: Order',
		'Yes.\n\nContact: ann@example.com\nPickup: 3 March 2026 09:15\nName: bo@example.com\nSeats: 2\n\nBut only in May.',
	],
	[
		'Re: Order',
		'Please set up:\n----------\nEmail: cy@example.com\nStart: 2026-03-03 09:00\nRole: admin',
	],
	[
		'Re: Order',
		'Please pay:\n\nSupplier: Ann\nDue: 3 March 2026\nReference: Order\n\nBut not before.',
	],
	['Re: Order', 'Hi,\n\nthis is what came on 3 March 2026 at 09:15:\n> Error 500\n\nPlease help.'],
	['Re: Order', 'Hi,\n\nthe server printed on 2026-03-03 09:15:\n> disk full'],
	['Re: Order', 'Hi,\n\nI sent this to ann@example.com in 2026:\n> Cancel it'],
	['Re: Order', 'Hi,\n\nOn 3 March 2026 at 09:15 I wrote to ann@example.com:\nplease stop'],
	['Re: Order', 'Look.\n\nOn 3/3/26 09:15, Cy <cy@example.com> wrote:\nPay\n\nIs that right?'],
	[
		'Re: Order',
		`Look.\n\nBegin forwarded message:\n\n> From: ${ANN}\n> Date: 3/3/26 09:15\n> Subject: Order\n>\n> Pay`,
	],
	[
		'Re: Order',
		`Come.\n\nHost: ${ANN}\nWhen: 3 March 2026 09:15\nWhere: Room 4\nGuests: bo@example.com`,
	],
	['Re: 4711', 'Hi\n\nCustomer: Ann\nInvoice: 4711\nAmount: EUR 2400.00\n\nPlease pay.'],
	['Re: Order', 'It failed:\n\n--- 2026-03-03 09:15 rcpt <ann@example.com> 550\nWhy?'],
	['Re: Order', 'Hi\n2026-03-03 09:15 delivery to <ann@example.com> failed:\nuser unknown'],
	['Re: Order', 'Run\n----------\n> dir\n\nand tell me.'],
	[
		'Delivery has failed',
		`You sent:\n\n  Date: 3 Mar 2026 09:15\n  From: ${ANN}\n  To: cy@example.com\n  Subject: Order\n\nNo such user`,
	],
	['Re: Order', 'The log of 3 March 2026 says:\n> error'],
	[
		'TRS: Order',
		'Look.\n\nDari: cy@example.com\nDikirim: 3 Maret 2026 09:15\nSubjek: Order\n\nPay',
	],
])("keeps the sender's own lines under %s: %j", async (subject, text) => {
	expect(await newText(text, subject, ...THREAD)).toBe(text);
});

test.each([
	['Yes.\n', '-- \nBo\nAcme Ltd'],
	['Yes.\n\n', 'Med vänliga hälsningar,\nBo Lee\nAcme AB'],
	['Yes.\n\n', 'Bo Lee\nSales\n+44 20 7946 0000'],
	['Yes.\n\n', 'Sent from my iPhone'],
	['Yes.\n\n', 'Von meinem iPad gesendet'],
	['Who should go?\nAnn\nBo', ''],
	['Please add:\n\nBo Lee\nbo@example.com', ''],
	['Yes.\n\nThanks,\nBo\n\nPS: not before May', ''],
	['Yes.\n\nThanks,\nBo\nBut only if the price holds.', ''],
	['Hello\nIt fails on my iPhone', ''],
	['Bo', ''],
	['Yes.\n\n', 'Get Outlook for iOS<https://aka.ms/o0ukef>'],
	['Yes.\n\n', 'Sent from Mail for Windows'],
	['Yes.\n\n', 'Bo Lee\n\nSent from my iPhone'],
	['Yes.\n\n', 'Thanks\nBo'],
	['Yes.\n', '--\nBo Lee\nHead of Sales'],
	['Yes.\n\nThanks,\nBo\nonly up to 500 EUR', ''],
	['Yes.\n\nBo\nnot before 01.03.2027', ''],
	['Yes.\n--\nbut only half', ''],
	['It broke.\n\nThanks,\nBo\n\nError 500', ''],
	['Hi\nSent from my iPhone by mistake', ''],
	['Hi\nsent you the iPad', ''],
])('after %j the signature is %j', async (message, signature) => {
	const text = message + signature;
	expect(await read(text, 'a', 'From: Bo Lee <bo@example.com>')).toMatchObject({
		newText: text,
		signature,
	});
});

test('drops the attribution of a short email that itself quotes one', async () => {
	const on = `On 2 Mar 2026 at 09:00, ${ANN} wrote:`;
	expect(await newText(`Yes\n\n${on}\n> Wait?\n> \n> ${on}\n> > Hi`, 'Re: a')).toBe('Yes');
});

test('keeps a dated line of the sender above an attribution', async () => {
	const own = 'Hi\nYes, on 3 March 2026 at 10:00';
	expect(await newText(`${own}\nAnn wrote:\n> Well?`, 'Re: a')).toBe(own);
});

test('keeps what is written below the quote', async () => {
	expect(await newText('On 3/3/26, Ann wrote:\n> Well?\n\nYes.\n-- \nBo', 'Re: a')).toBe(
		'Yes.\n-- \nBo',
	);
});

test.each([
	['answers between quotes', 'Re: a', 'On 3/3/26, Ann wrote:\n> One?\nYes.\n> Two?\nNo.'],
	['a quote without attribution', 'Re: a', 'Run this:\n> npm test'],
	['a quote in a sentence', 'Re: a', 'Last week you wrote:\n> Monday\nIs that still so?'],
	['an attribution without a quote', 'Re: a', 'On 3 March the auditor wrote:\nAll is well.'],
	['a line that starts with From', 'Re: a', 'The train:\nFrom: Paris\nTo: Rome\nDate: Monday'],
	['pasted headers', 'Spam?', 'Look:\nFrom: a\nDate: b\nSubject: c'],
	['a forward', 'Fwd: a', 'Look.\n-----Original Message-----\nFrom: a\nSent: b\nSubject: c'],
	['a mail that is all quote', 'Re: a', 'On 3/3/26, Ann wrote:\n> Well?'],
])('keeps %s', async (_, subject, text) => {
	expect(await newText(text, subject)).toBe(text);
});

test.each([
	'<div>Yes.</div><div class="gmail_quote"><div>On Tue, Mar 3, 2026 Ann wrote:<br></div><blockquote>Well?</blockquote></div>',
	'<p>Yes.</p><hr><div><b>From:</b> Ann<br><b>Sent:</b> Tuesday<br><b>Subject:</b> a</div><p>Well?</p>',
])('works on mail that has only HTML, case %#', async (html) => {
	expect((await parse(`Subject: Re: a\n${part('text/html', html)}`)).newText).toBe('Yes.');
});

const OUTLOOK = `From: ${ANN}\nSent: Tuesday, March 3, 2026 9:15 AM\nTo: Bo\nSubject: Order`;

describe.each([
	['Yahoo', `    On Tuesday, March 3, 2026 at 09:15:00 AM GMT+1, ${ANN} wrote:  \n \n Well?`],
	['Outlook for Mac', `On 3/3/26, 9:15 AM, ${ANN} wrote:\n\n    Well?`],
	['NetEase', `在 2026-03-03 09:15:00，${ANN} 写道：\n\nWell?`],
	['Zoho', `---- On Tue, 03 Mar 2026 09:15:00 +0100 ${ANN} wrote ---\n\nWell?`],
	['GroupWise', `>>> ${ANN} 3/3/2026 9:15 AM >>>\nWell?`],
	[
		'Proton',
		`------- Original Message -------\nOn March 3rd, 2026 at 09:15, ${ANN} wrote:\n\n> Well?`,
	],
	['GMX', `Gesendet: 03. März 2026 um 09:15 Uhr\nVon: ${ANN}\nAn: Bo\nBetreff: Order\nWell?`],
	['Horde', `Zitat von ${ANN}:\n\n> Well?`],
	['Emacs', `${ANN} writes:\n\n> Well?`],
	['Outlook', `${OUTLOOK}\n\nWell?`],
	['Outlook, under a changed subject', `${OUTLOOK} [#7]\n\nWell?`],
	['Outlook Express', `----- Original Message -----\n${OUTLOOK}\n\nWell?`.replace(/^/gm, '  ')],
	[
		'Outlook in Arabic',
		`\u200fمن: ${ANN}\n\u200fتم الإرسال: 03 مارس 2026 09:15\n\u200fالموضوع: Order\n\nWell?`,
	],
	['Outlook, spaced out', `${OUTLOOK}\nWell?`.replaceAll('\n', '\n\n')],
	[
		'Outlook, with quote marks',
		`-----Original Message-----\n${OUTLOOK}\n\nWell?`.replace(/^/gm, '> '),
	],
	[
		'Gmail in Hebrew',
		`\u202bבתאריך 3 במרץ 2026 ב-9:15 מאת \u202aAnn\u202c <\u202aann@example.com\u202c\u200f>:\u202c\n\n> Well?`,
	],
	['Gmail in Persian', `در تاریخ ۳ مارس ۲۰۲۶، ۹:۱۵ ${ANN} نوشت:\n\n> Well?`],
	['Gmail in Thai', `ในวันที่ อ. 3 มี.ค. 2569 เวลา 09:15 ${ANN} เขียนว่า:\n\n> Well?`],
])('history in the shape of %s', (_, history) => {
	test('is dropped', async () => {
		expect(await newText(`Yes.\n\n${history}`, 'Re: Order', ...THREAD)).toBe('Yes.');
	});

	test('is not the new text of a reply without words', async () => {
		expect(await newText(`\n${history}`, 'Re: Order', ...THREAD)).toBe('');
	});
});

test.each([
	`Yes.-------- Original message --------From: ${ANN} Date: 03/03/2026 09:15 To: Bo Subject: Order Well?`,
	'Yes.\nOn Tue, Mar 3, 2026 at 9:15 AM Ann of Accounts Payable <\nann@example.com> wrote:\n\n> Well?',
])('drops history that follows without a gap: %j', async (text) => {
	expect(await newText(text, 'Re: Order', ...THREAD)).toBe('Yes.');
});

test("keeps the sender's last line directly above a heading", async () => {
	expect(
		await newText(`Yes.\nNote: not before May\n${OUTLOOK}\n\nWell?`, 'Re: Order', ...THREAD),
	).toBe('Yes.\nNote: not before May');
});

describe("the sender's own words stay", () => {
	const read = (text: string, subject = 'Re: Order') => newText(text, subject, ...THREAD);
	const ON = `On Tue, Mar 3, 2026 at 9:15 AM ${ANN} wrote:`;

	test.each([
		'The total comes to 1500 EUR and is due on Friday',
		'On 3 March 2027 at 10:00 we will deliver the goods',
		'Send the offer by 3 March 2027 to <cy@example.com>',
		'See you all on 3 March 2027 at 10:00 in Berlin',
	])('above an attribution: %s', async (own) => {
		for (const attribution of ['Ann wrote:', `${ANN} wrote:`, ON])
			expect(await read(`${own}\n${attribution}\n> Well?`)).toBe(own);
	});

	test.each([`Yes, 20 of them ${ON}`, `Ja. Am 03.03.2026 um 09:15 schrieb ${ANN}:`])(
		'in the line of the attribution: %s',
		async (line) => {
			expect(await read(`${line}\n> Well?`)).toBe(line.split(/ On | Am /)[0]);
		},
	);

	test.each(['Parcel', 'Urgent: parcel', '[Ticket 7] Parcel'])(
		'where an email with the subject %s answers nothing',
		async (subject) => {
			for (const line of ['DHL wrote:', 'On 3/3/26 09:15, Cy <cy@example.com> wrote:']) {
				const text = `Look.\n\n${line}\n> It broke.`;
				const headers = [`To: ${ANN}`, 'References: <1.ref@mail.yahoo.com>'];
				expect(await newText(text, subject, ...headers)).toBe(text);
			}
		},
	);

	test.each([
		'Look.\n\nThe carrier wrote:\n> It broke.',
		'Look.\n\nDHL wrote:\n> It broke.',
		'The log of 3 March 2026, 09:15 says:\n> disk full',
		`${OUTLOOK}\n\nWhen?\n\nNext Monday.`,
		`Hi Ann,\n\n${ON}\n\nWhen?\n\nNext Monday.`,
		`See my answers below.\n\n${OUTLOOK}\n\nWhen? Monday\nHow many? 20`,
		`Sent from my iPhone\n\n${ON}\n\nWhen?\nMonday`,
		`Yes.\n\n${ON}\n\n    Well?\n\nBut only in May.`,
		'Look.\n\nOn 3/3/26 09:15, Cy <cy@example.com> wrote:\n\nPay\n\nIs that right?',
	])('in %j', async (text) => {
		expect(await read(text)).toBe(text);
	});

	test('in a quote that is pasted above the history', async () => {
		const own = 'Look.\n\nOn 3/3/26 09:15, Cy <cy@example.com> wrote:\n> Pay';
		expect(await read(`${own}\n\n${OUTLOOK}\n\nWell?`)).toBe(own);
	});
});

test.each([
	'On Tue, Mar 3, 2026 at 9:15 AM Ann Lee <ann@example.com> wrote:',
	'Am Di., 3. März 2026 um 09:15 Uhr schrieb Ann Lee <ann@example.com>:',
	'Le mar. 3 mars 2026 à 09:15, Ann Lee <ann@example.com> a écrit :',
	'El mar, 3 mar 2026 a las 9:15, Ann Lee (<ann@example.com>) escribió:',
])('%s is dropped wherever it is wrapped from the name on', async (attribution) => {
	const breaks = [...attribution.matchAll(/(?<=Ann.*)(?: (?!:)|(?<=<)|(?=>))/g)];
	expect(breaks.length).toBeGreaterThan(3);
	for (const { index, 0: space } of breaks) {
		const wrapped = `${attribution.slice(0, index)}\n${attribution.slice(index + space.length)}`;
		for (const history of ['> Well?', 'Well?']) {
			const text = `Yes, in 2027.\n${wrapped}\n\n${history}`;
			const own = await newText(text, 'Re: a', 'To: Ann Lee <ann@example.com>');
			expect([text, own]).toEqual([text, 'Yes, in 2027.']);
		}
	}
});

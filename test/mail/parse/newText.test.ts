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
	`2026년 3월 3일 (화) 오전 9:15, ${ANN}님이 작성:`,
	`> 2026. 3. 3. 오전 9:15, ${ANN} 작성:\n>`,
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

import fc from 'fast-check';
import { type AddressObject, simpleParser } from 'mailparser';
import MailComposer from 'nodemailer/lib/mail-composer';

import { resolveCharset } from '../../../nodes/mail/charset/encodingOption';
import { composeMail } from '../../../nodes/mail/compose/composeMail';
import { parse } from './samples';

const SEEDED = { seed: 20260303, numRuns: 60 };
const ASCII = 'abcXYZ019.,;:=?_"\'()<>@%&-';
const JAPANESE = 'あがんアヴー漢字表能ソ請求書、。～';

const ALPHABETS = {
	'UTF-8': `äßЖ€😀한${JAPANESE}`,
	JIS: JAPANESE,
	Shift_JIS: `ｶﾞ${JAPANESE}`,
	MS932: `①髙${JAPANESE}`,
	'EUC-JP': `ｶﾞ${JAPANESE}`,
	'US-ASCII': '',
	'ISO-8859-1': 'äéñßÿ£',
	'EUC-KR': '한글청구서漢',
	Cp1251: 'СчётЯ№',
};

function mails(alphabet: string) {
	const word = fc.string({
		unit: fc.constantFrom(...ASCII, ...alphabet),
		minLength: 1,
		maxLength: 20,
	});
	const line = (maxLength: number) =>
		fc.array(word, { minLength: 1, maxLength }).map((words) => words.join(' '));
	const address = fc.record({
		name: line(3).map((name) => `N${name}`),
		address: fc.nat(999).map((number) => `user${number}@example.org`),
	});
	return fc.record({
		from: address,
		to: fc.uniqueArray(address, { minLength: 1, maxLength: 3, selector: (entry) => entry.address }),
		subject: line(10),
		text: fc
			.array(line(15), { minLength: 1, maxLength: 5 })
			.map((lines) => `${lines.join('\n')}\n`),
		files: fc.array(
			fc.record({
				fileName: line(4).map((name) => `${name}.bin`),
				content: fc.uint8Array({ maxLength: 300 }).map((bytes) => Buffer.from(bytes)),
			}),
			{ maxLength: 2 },
		),
	});
}

test.each(Object.entries(ALPHABETS))(
	'compose then parse gives back the input in %s',
	(encoding, alphabet) =>
		fc.assert(
			fc.asyncProperty(mails(alphabet), async ({ from, to, subject, text, files }) => {
				const addresses = { from: [from], to, cc: [], bcc: [], replyTo: [] };
				const chunks = await composeMail(
					{
						addresses,
						subject,
						body: { contentType: 'text/plain', content: text },
						files: files.map(({ fileName, content }) => ({
							fileName,
							contentType: 'application/octet-stream',
							size: content.length,
							read: async () => content,
						})),
						headers: [],
						charset: resolveCharset(encoding),
					},
					'<id@example.com>',
				);
				expect(await parse(Buffer.concat(chunks))).toMatchObject({
					addresses,
					subject,
					text,
					files,
					warnings: [],
				});
			}),
			SEEDED,
		),
);

test('agrees with mailparser on clean mail', () =>
	fc.assert(
		fc.asyncProperty(
			mails(ALPHABETS['UTF-8']),
			fc.boolean(),
			async ({ files, ...mail }, hasHtml) => {
				const bytes = await new MailComposer({
					...mail,
					html: hasHtml ? `<p>${mail.text}</p>` : undefined,
					date: new Date(Date.UTC(2026, 2, 3)),
					attachments: files.map(({ fileName, content }) => ({ filename: fileName, content })),
				})
					.compile()
					.build();
				const theirs = await simpleParser(bytes);
				expect(await parse(bytes)).toMatchObject({
					subject: theirs.subject,
					messageId: theirs.messageId,
					date: theirs.date,
					addresses: { from: theirs.from?.value, to: (theirs.to as AddressObject).value },
					text: theirs.text,
					html: theirs.html || '',
					files: theirs.attachments.map(({ filename, content }) => ({
						fileName: filename,
						content,
					})),
				});
			},
		),
		{ ...SEEDED, numRuns: 150 },
	));

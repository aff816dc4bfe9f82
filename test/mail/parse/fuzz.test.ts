import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import fc from 'fast-check';

import { parseDate } from '../../../nodes/mail/parse/header/date';
import { senderCheck } from '../../../nodes/mail/parse/header/senderCheck';
import { splitMbox } from '../../../nodes/mail/parse/mailFile';
import { isMsg } from '../../../nodes/mail/parse/outlook/msgToMime';
import { parseHeadSync } from '../../../nodes/mail/parse/parseHeadSync';
import { fullOptions, readExpectations } from '../../conformance/compare';
import { HTML_IN_RTF, INVOICE_MSG } from './outlook/msg';
import { DELIVERY_REPORT, PROSE_BOUNCE } from './report/reports';
import { base64Part, bytesOf, multipart, parse, part } from './samples';
import { COMPRESSED_RTF, property, RICH_WINMAIL, winmail } from './outlook/winmail';

/** `FUZZ_SECONDS=45 npx jest fuzz` runs each target for that long, on a new seed. */
const seconds = Number(process.env.FUZZ_SECONDS ?? 0);
const run = seconds
	? { numRuns: 1e9, interruptAfterTimeLimit: seconds * 1000 }
	: { seed: 20260303, numRuns: 1000 };
jest.setTimeout((seconds + 60) * 1000);

const TOKENS = [
	'\r\n',
	'\r\n\r\n',
	'\r\n--cut\r\n',
	'=?utf-8?b?',
	'?=',
	'=',
	'"',
	';',
	':',
	'<',
	'(',
	'*0*=',
	'\x1b$B',
	'\xff\xff\xff\xff',
	'\0\0\0\0',
	'99999',
];

/** Replaces a few stretches of a sample with nothing, a byte, a token or another stretch. */
function mutationsOf(samples: Buffer[]) {
	const insertion = fc.oneof(
		fc.uint8Array({ maxLength: 2 }),
		fc.constantFrom(...TOKENS).map((token) => Buffer.from(token, 'latin1')),
		fc.nat(),
	);
	const edits = fc.array(
		fc.tuple(fc.noBias(fc.nat()), fc.constantFrom(0, 1, 4, 30, 'same' as const), insertion),
		{ minLength: 1, maxLength: 6 },
	);
	return fc.tuple(fc.constantFrom(...samples), edits).map(([sample, list]) =>
		list.reduce((bytes, [place, removed, inserted]) => {
			const at = place % (bytes.length + 1);
			const added =
				typeof inserted === 'number'
					? sample.subarray(inserted % sample.length).subarray(0, 60)
					: inserted;
			const rest = bytes.subarray(at + (removed === 'same' ? added.length : removed));
			return Buffer.concat([bytes.subarray(0, at), added, rest]);
		}, sample),
	);
}

async function fuzz(samples: Buffer[], check: (bytes: Buffer) => Promise<void>) {
	const result = await fc.check(fc.asyncProperty(mutationsOf(samples), check), run);
	if (result.failed)
		throw new Error(fc.defaultReportMessage(result), { cause: result.errorInstance });
	if (seconds)
		process.stdout.write(`${expect.getState().currentTestName}: ${result.numRuns} runs\n`);
}

/** A fault inside the parser would show as a mail that is unreadable for another reason. */
async function expectReadable(mail: Buffer) {
	const encoding = ['auto', 'JISAutoDetect', 'EUC-KR'][mail.length % 3];
	const message = await parse(mail, { encoding, unpackAttachedMessages: true });
	expect(message.unreadable).toMatch(/^$|(is damaged|is encrypted)$/);
	expect(message.names.filter((name) => /^\.*$|[/\\\0\r\n]/.test(name))).toEqual([]);
	if (isMsg(mail)) return;
	expect(parseHeadSync(mail, fullOptions).headers).toHaveLength(message.headers.length);
}

test('whole mails', () => {
	const folder = join(__dirname, 'cases');
	const cases = readExpectations(folder).map(([file]) => readFileSync(join(folder, file)));
	const related = multipart(
		'related',
		part('text/html', '<ol><li><img src="cid:a%40">'),
		base64Part('image/png', 'x', 'Content-ID: <a@>'),
	);
	return fuzz(
		[...cases, bytesOf(multipart('mixed', part('message/rfc822', related)))],
		expectReadable,
	);
});

test('winmail.dat', () =>
	fuzz([RICH_WINMAIL, winmail([property(0x1009, COMPRESSED_RTF)])], (bytes) =>
		expectReadable(bytesOf(base64Part('application/ms-tnef', bytes))),
	));

test('.msg', () => fuzz([INVOICE_MSG], expectReadable));

test('HTML inside RTF', () =>
	fuzz([HTML_IN_RTF], (rtf) =>
		expectReadable(bytesOf(base64Part('application/ms-tnef', winmail([property(0x1009, rtf)])))),
	));

test('S/MIME', () => {
	const samples = ['bare-text', 'signed-streamed', 'digested', 'encrypted'].map((name) =>
		Buffer.from(
			readFileSync(join(__dirname, `smime/${name}.eml`), 'latin1').split(/\n\r?\n/)[1],
			'base64',
		),
	);
	return fuzz(samples, (bytes) =>
		expectReadable(bytesOf(base64Part('application/pkcs7-mime', bytes))),
	);
});

test('mbox', () =>
	fuzz([bytesOf('From a 1:00\nTo: a\n\n>From b\n\n'.repeat(3))], async (bytes) => {
		const mails = splitMbox(Buffer.from(bytes));
		expect(Buffer.concat(mails).length).toBeLessThanOrEqual(bytes.length);
		for (const mail of mails) await expectReadable(mail);
	}));

test('Markdown', () => {
	const html =
		'<table><tr><td>a<td><a href="http://a">b</a><tr><td>c<td></table><ol><li><pre>d</ol>';
	return fuzz([bytesOf(html)], async (bytes) => {
		const mail = bytesOf(base64Part('text/html', bytes));
		expect((await parse(mail, { bodyType: 'markdown' })).unreadable).toBe('');
	});
});

test('no change to a comment makes a sender check pass', () =>
	fuzz([bytesOf('a (b) "c" dmarc=pass; dkim=pass header.d=a.test')], async (bytes) => {
		const comment = bytes
			.toString('latin1')
			.replace(/[\r\n]/g, '')
			.replace(/[()\\]/g, '\\$&');
		const mail = `Authentication-Results: mx; spf=none (${comment})\nFrom: a@a.test\n\n`;
		const head = parseHeadSync(bytesOf(mail), fullOptions);
		expect(senderCheck(head, { names: ['mx'] }).result).toBe('unknown');
	}));

test('bounces', () => fuzz([DELIVERY_REPORT, PROSE_BOUNCE].map(bytesOf), expectReadable));

test('dates', () => {
	const dates = [
		'Tue, 3 Mar 2026 09:15:00 +0900 (JST)',
		'Tue Mar 3 9:15 PM EST 26',
		'2026-03-03T09:15:00.1+09:00',
	];
	return fuzz(dates.map(bytesOf), async (bytes) => {
		expect(parseDate(bytes.toString('latin1'))?.getTime()).not.toBeNaN();
	});
});

import { senderCheck } from '../../../../nodes/mail/parse/header/senderCheck';
import { parseHeadSync } from '../../../../nodes/mail/parse/parseHeadSync';
import { fullOptions } from '../../../conformance/compare';

const FROM = 'From: Ann <ann@acme.co.uk>';
const ARRIVAL = 'Received: from a.example by mx.test with ESMTPS id 1; 4 Jan 2027 10:00 +0000';
const report = (results: string, name = 'mx.test') => `Authentication-Results: ${name}; ${results}`;
const PASS = 'dmarc=pass header.from=acme.co.uk';

const check = (lines: string[], names = ['mx.test'], writesSeveral = false) =>
	senderCheck(parseHeadSync(Buffer.from(lines.join('\r\n')), fullOptions), {
		names,
		writesSeveral,
	});

test('gives each result and the name of the server', () => {
	const results = `\r\n\tdkim=fail header.d=x.test;\r\n\tdkim=pass header.i=@acme.co.uk header.b="a;b";\r\n spf=softfail (a; b) smtp.mailfrom=a@x.test; ${PASS}`;
	expect(check([report(results, 'MX.test 1'), FROM])).toEqual({
		result: 'pass',
		spf: 'softfail',
		dkim: 'pass',
		dmarc: 'pass',
		checkedBy: 'mx.test',
	});
});

test.each([
	['pass', 'DMARC = Pass (p=reject (nested)) header.from = ACME.co.uk'],
	['pass', 'dkim/1=pass header.d=acme.co.uk'],
	['pass', 'dmarc=none; dkim=pass header.d=mail.acme.co.uk'],
	['pass', 'spf=pass smtp.mailfrom="a b"@bounce.acme.co.uk'],
	['fail', 'dkim=pass header.d=acme.co.uk; dmarc=fail header.from=acme.co.uk'],
	['fail', `${PASS}; dmarc=fail`],
	['fail', 'spf=fail smtp.mailfrom=acme.co.uk'],
	['fail', 'spf=none (domain of a(@evil.test); dmarc=fail header.from=acme.co.uk'],
	['pass', 'dkim=fail ("hash (body) differs") header.d=x.test; dkim=pass header.d=acme.co.uk'],
	['unknown', `spf=none (domain of "a); ${PASS} ("@evil.test is unknown)`],
	['unknown', 'none'],
	['unknown', 'spf=softfail smtp.mailfrom=acme.co.uk; dmarc=temperror'],
	['unknown', 'dkim=pass header.d=evil.co.uk; spf=pass smtp.mailfrom=a@evil.co.uk'],
	['unknown', 'dkim=pass header.d=co.uk'],
	['unknown', 'dkim=pass header.d=acme.co.uk.evil.test'],
	['unknown', 'dkim=pass header.d=evil.test header.i=@acme.co.uk'],
	['unknown', 'dmarc=pass header.from=evil.test'],
	['unknown', 'spf=pass smtp.helo=acme.co.uk'],
	['unknown', 'spf=pass smtp.mailfrom="a@acme.co.uk"@evil.test'],
	['unknown', `spf=none (a \\) ; ${PASS}) smtp.mailfrom=evil.test`],
	['unknown', `spf=none smtp.mailfrom="; ${PASS} "@evil.test`],
	['unknown', 'spf=none smtp.mailfrom==?utf-8?q?=3Bdmarc=3Dpass_?=@evil.test'],
	['unknown', `arc=pass (i=1 ${PASS})`],
	['unknown', `spf=none (a)); ${PASS}`],
])('it is %s for %s', (result, results) => {
	expect(check([report(results), FROM]).result).toBe(result);
});

test.each([
	['another server', [report(PASS, 'mx.test.evil.test'), FROM]],
	['no name', [`Authentication-Results: ${PASS}`, FROM]],
	['a header below the real one', [ARRIVAL, report('spf=none'), report(PASS), ARRIVAL, FROM]],
	['a header below the arrival', [report('spf=none'), ARRIVAL, report(PASS), FROM]],
	['a header below a malformed one', [report('spf=none (a'), report(PASS), FROM]],
	[
		'a header below an arrival in unusual words',
		[
			report('spf=none'),
			'Received: from a by mx.test with ECDHE-RSA-AES256-GCM-SHA384 encrypted SMTP',
			report(PASS),
			ARRIVAL,
			FROM,
		],
	],
	['two From addresses', [report(PASS), `${FROM}, b@acme.co.uk`]],
	['two From headers', [report(PASS), FROM, 'From:']],
	[
		'neighbours under a shared suffix',
		[report('dkim=pass header.d=a.github.io'), 'From: a@b.github.io'],
	],
])('nothing passes by %s', (_, lines) => {
	expect(check(lines).result).toBe('unknown');
});

test('without a trusted checker nothing is known', () => {
	const head = parseHeadSync(Buffer.from(`${report(PASS)}\r\n${FROM}`), fullOptions);
	expect(senderCheck(head)).toEqual({
		result: 'unknown',
		spf: '',
		dkim: '',
		dmarc: '',
		checkedBy: '',
	});
});

test("a server's filters may each add a header after the arrival", () => {
	const lines = [report('dmarc=none'), report('dkim=pass header.d=acme.co.uk'), ARRIVAL, FROM];
	expect(check(lines)).toMatchObject({ result: 'pass', dmarc: 'none', dkim: 'pass' });
});

test('a provider that writes several is believed down to the next Received line', () => {
	const own = [ARRIVAL, report('arc=none', 'a.mx.test'), report('spf=none', 'b.mx.test')];
	const last = report(PASS, 'c.mx.test');
	expect(check([...own, last, FROM], ['*.mx.test'], true).result).toBe('pass');
	expect(check([...own, ARRIVAL, last, FROM], ['*.mx.test'], true).result).toBe('unknown');
});

test("Microsoft's header may have no name", () => {
	const header =
		'Authentication-Results: spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=acme.co.uk; dkim=none (message not signed) header.d=none;dmarc=bestguesspass action=none header.from=acme.co.uk;compauth=pass reason=109';
	expect(check([header, FROM], [''])).toMatchObject({ result: 'pass', checkedBy: '(unnamed)' });
});

test("a header without a name is not believed below the server's named one", () => {
	const lines = [report('dmarc=none', 'other.test'), `Authentication-Results: ${PASS}`, FROM];
	expect(check(lines, ['']).result).toBe('unknown');
});

const LMTP = 'Received: from mx.test by store.test with LMTP id 1; 4 Jan 2027 10:00 +0000';
const SPF =
	'spf=pass (mx.test: domain of "b+1=a"@acme.co.uk designates 192.0.2.1 as permitted sender)';

test.each([
	[
		'Gmail',
		[
			'Received: by 2002:a05::1 with SMTP id a',
			ARRIVAL,
			report(
				`dkim=pass header.i=@acme.co.uk header.s=s1 header.b=Ab/+; ${SPF} smtp.mailfrom="b+1=a@acme.co.uk"; dmarc=pass (p=REJECT sp=REJECT dis=NONE) header.from=acme.co.uk`,
			),
		],
	],
	[
		'Microsoft',
		[
			ARRIVAL,
			report(
				'spf=pass (sender IP\r\n is 192.0.2.1) smtp.mailfrom=acme.co.uk; dkim=pass (signature was verified)\r\n header.d=acme.co.uk;dmarc=pass action=none header.from=acme.co.uk;',
				'mx.test 1',
			),
			ARRIVAL,
		],
	],
	[
		'rspamd',
		[
			LMTP,
			ARRIVAL,
			FROM.replace('From', 'Sender'),
			report(
				`\r\n\tdkim=pass header.d=acme.co.uk header.s=a;\r\n\t${SPF} smtp.mailfrom=b@acme.co.uk;\r\n\tdmarc=pass (policy=reject) header.from=acme.co.uk`,
			),
		],
	],
	[
		'OpenDMARC',
		[
			LMTP,
			report('dmarc=pass (p=none dis=none) header.from=acme.co.uk'),
			report('spf=pass smtp.mailfrom=acme.co.uk'),
			report(
				'dkim=pass (2048-bit key; unprotected) header.d=acme.co.uk header.i=@acme.co.uk header.b="Ab/+"; dkim-atps=neutral',
			),
			ARRIVAL,
		],
	],
])('reads headers in the shape that %s writes', (_, lines) => {
	expect(check([...lines, FROM])).toMatchObject({
		result: 'pass',
		spf: 'pass',
		dkim: 'pass',
		dmarc: 'pass',
	});
});

describe('a server that writes a header for each check below its Received line', () => {
	const SPF_FAIL = 'spf=fail smtp.mailfrom=acme.co.uk';
	const below = (...results: string[]) =>
		check([ARRIVAL, report('arc=none'), ...results.map((result) => report(result)), FROM]);

	test.each([
		['fail', ['dmarc=fail header.from=acme.co.uk']],
		['fail', [PASS, 'dmarc=fail']],
		['fail', ['dkim=none', SPF_FAIL, PASS]],
		['unknown', [PASS]],
		['unknown', [PASS, SPF_FAIL, 'dkim=pass header.d=acme.co.uk']],
		['unknown', ['spf=fail smtp.mailfrom=list.test']],
	])('gives %s for %j', (result, results) => {
		expect(below(...results).result).toBe(result);
	});

	test('shows the failure', () => {
		expect(below('dmarc=fail')).toMatchObject({ dmarc: 'fail', checkedBy: 'mx.test' });
	});

	test("another server's failure does not count", () => {
		expect(check([report(PASS), ARRIVAL, report('dmarc=fail', 'x.test'), FROM]).result).toBe(
			'pass',
		);
	});
});

test("Exchange's mark of internal mail is no pass", () => {
	const lines = [
		'Authentication-Results: dkim=none header.d=none;dmarc=none header.from=acme.co.uk;',
		'X-MS-Exchange-Organization-AuthAs: Internal',
	];
	expect(check([...lines, FROM], ['']).result).toBe('unknown');
});

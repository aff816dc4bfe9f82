const fill = (unit: string, size: number) => unit.repeat(Math.ceil(size / unit.length));
const numbered = (unit: (index: number) => string, size: number) =>
	Array.from({ length: size / unit(1000).length }, (_, index) => unit(index)).join('');

const HEADER_UNITS: Record<string, string[]> = {
	To: [
		'a@b.c, ',
		'a,',
		'g:',
		'(',
		'"',
		'<',
		'<a',
		'a@',
		'@a',
		'a ',
		' ',
		'a@b> ',
		'a@b ',
		'=?a?q?x',
	],
	Subject: [
		'=?a?q?x',
		'=?',
		'=?utf-8?b?Q?= ',
		'=?utf-8?q?=C?=',
		'=?a?q?\xe4?=x',
		' ',
		'\xe4',
		'\x1b$B',
	],
	References: ['<', '<a>', 'a ', ' '],
	Date: ['(', '1 ', '1:'],
	Received: [';', '1'],
	'Content-Type': ['a=b ', ';a="', '"', ' ', 'a', ';name="\\', ';name=a ', ';a=  '],
	'Content-Disposition': [';filename*=%', ';filename="=?a?q?', ';filename=.', ';filename="/'],
};

const BODY_UNITS: Record<string, string[]> = {
	'Content-Type: text/html': [
		...[
			'<div>',
			'<blockquote>x',
			'</p>',
			'<a href="http://x">y',
			'<ol><li>x',
			'<',
			'<a ',
			'<a b="',
		],
		...['&', '&amp', '<!--', '<br>', ' ', '<pre>\n', '<script><', '<meta ', '<table><td>x', 'cid:'],
	],
	'Subject: Re: x': [
		...[
			'\n',
			'\r',
			' ',
			'>',
			'> a\n',
			'>\n\n',
			'From: a\n',
			'a: b\n\n',
			'a:',
			'a: 2026 1:00 a@b\n',
			'On 1 wrote:\n> a\n',
			'-',
			'\xe4',
			'\x1b$B',
		],
		...['begin 644 a\n', 'begin 644 a\nM\n', 'begin ', '\x1b$(Dl?'],
	],
	'Content-Type: text/plain; format=flowed; delsp=yes': ['a \n', '> \n', ' '],
	'Content-Type: text/enriched': ['<', '<param>', '<<'],
	'Content-Transfer-Encoding: quoted-printable': ['=', '= ', ' ', '=\n'],
	'Content-Transfer-Encoding: base64': ['=', 'QQ==', '= ', '\n'],
	'Content-Transfer-Encoding: x-uuencode': ['M\n', '\n', ' '],
	'Content-Type: multipart/mixed; boundary=b': ['--b', '--b\n', '--b--\n', '--bb\n', '-', '--b \r'],
	'Content-Type: multipart/mixed; boundary=t': [
		`--t\nContent-Type: multipart/mixed; boundary=t\n\n${'x'.repeat(200)}\n--t--\n`,
	],
	'From: MAILER-DAEMON@example.com': [
		'Final-Recipient: a\n',
		'Action: a\n b\n',
		'a@b.c\n',
		'1.',
		'\n',
	],
	'Content-Type: message/delivery-status': ['Final-Recipient: <\n <\n', 'Status: 1\n', ' 1.1\n'],
};

const MANY_HEADERS: Record<string, (index: number) => string> = {
	short: () => 'a:\n',
	folded: () => ' a\n',
	broken: () => 'a\nTo: b\n',
	'8-bit': () => 'a: \xe4\xe5\xe6\xe7\n',
	dates: () => 'Received: ;1 1:1\n',
	charsets: (index) => `a: =?x${index}?q?=E4?=\n`,
};

/** Mails of about a given size that would make a careless parser take quadratic time. */
export const pathologicalHeads: Array<[string, (size: number) => string]> = [
	...Object.entries(HEADER_UNITS).flatMap(([name, units]) =>
		units.map((unit): [string, (size: number) => string] => [
			`${name}: ${JSON.stringify(unit)}`,
			(size) => `${name}: x${fill(unit, size)}x\n\nbody`,
		]),
	),
	...Object.entries(MANY_HEADERS).map(([name, unit]): [string, (size: number) => string] => [
		`many ${name} lines`,
		(size) => `To: a@b.c\n${numbered(unit, size)}\nbody`,
	]),
];

export const pathologicalBodies = Object.entries(BODY_UNITS).flatMap(([header, units]) =>
	units.map((unit): [string, (size: number) => string] => [
		`${header} ${JSON.stringify(unit)}`,
		(size) => `${header}\n\nx\n${fill(unit, size)}x`,
	]),
);

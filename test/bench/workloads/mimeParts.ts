import type { Random } from './Random';

// Already in quoted-printable, and short enough that a line needs no soft break.
const WORDS = `the of and to in is for that with on as order invoice delivery meeting please thanks
	regards account payment report quarter project update review customer schedule attached team
	Gr=C3=BC=C3=9Fe caf=C3=A9 =E2=82=AC120`.split(/\s+/);
const LINE_LENGTH = 55;

function line(random: Random) {
	let text = random.pick(WORDS);
	while (text.length < LINE_LENGTH) text += ` ${random.pick(WORDS)}`;
	return text;
}

function quotedPart(type: string, bytes: number, nextLines: () => string) {
	let body = '';
	while (body.length < bytes) body += nextLines();
	const head = `Content-Type: ${type}; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable`;
	return `${head}\r\n\r\n${body}`;
}

export function textPart(random: Random, bytes: number) {
	return quotedPart('text/plain', bytes, () => `${line(random)}\r\n`);
}

export function htmlPart(random: Random, bytes: number) {
	return quotedPart('text/html', bytes, () =>
		[
			'<table width=3D"600"><tr><td style=3D"font-family:Arial;padding:8px"><p>',
			line(random),
			line(random),
			`</p></td><td><a href=3D"https://example.com/${random.between(0, 1e6)}">`,
			line(random),
			'</a></td></tr></table>\r\n',
		].join('\r\n'),
	);
}

export function base64Part(headers: string, content: Buffer) {
	const body = content.toString('base64').replace(/.{1,76}/g, '$&\r\n');
	return `${headers}\r\nContent-Transfer-Encoding: base64\r\n\r\n${body}`;
}

/** `bytes` is its size in the mail, after encoding. */
export function filePart(random: Random, name: string, bytes: number) {
	return base64Part(
		`Content-Type: application/pdf\r\nContent-Disposition: attachment; filename="${name}"`,
		random.bytes(Math.round((bytes * 57) / 78)),
	);
}

export function multipart(subtype: string, parts: string[]) {
	const boundary = `=_${subtype}`;
	const body = parts.map((part) => `--${boundary}\r\n${part}\r\n`).join('');
	return `Content-Type: multipart/${subtype}; boundary="${boundary}"\r\n\r\n${body}--${boundary}--\r\n`;
}

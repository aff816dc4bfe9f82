import { HTML_IN_RTF, msg } from '../../mail/parse/outlook/msg';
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

export function msgFile(random: Random, fileBytes: number) {
	const attachments = [{ 0x3707: 'document.pdf', 0x3701: random.bytes(fileBytes) }];
	return msg({ 0x0037: 'Order', 0x1000: line(random), 0x1009: HTML_IN_RTF }, { attachments });
}

function der(tag: number, ...contents: Buffer[]) {
	const content = Buffer.concat(contents);
	const head = Buffer.from([tag, 0x84, 0, 0, 0, 0]);
	head.writeUInt32BE(content.length, 2);
	return Buffer.concat([head, content]);
}

/** Opaque-signed S/MIME (RFC 5652, 5.1) without a signer, as no signature is verified anyway. */
export function signed(part: string) {
	const oid = (last: string) => Buffer.from(`06092a864886f70d0107${last}`, 'hex');
	const content = der(0x30, oid('01'), der(0xa0, der(0x04, Buffer.from(part))));
	const signedData = der(0x30, Buffer.from([2, 1, 1]), der(0x31), content, der(0x31));
	return base64Part(
		'Content-Type: application/pkcs7-mime; smime-type=signed-data',
		der(0x30, oid('02'), der(0xa0, signedData)),
	);
}

import type { ParseContext } from '../ParseContext';
import { decodeUuencoded } from './uuencode';

const EQUALS = 0x3d;
const LF = 0x0a;

/** An unknown or misspelt encoding leaves the bytes as they are. */
export function decodeTransfer(body: Buffer, encoding: string, context: ParseContext): Buffer {
	if (/base-?64/i.test(encoding)) return decodeBase64(body);
	if (/quoted.?printable/i.test(encoding)) return decodeQuotedPrintable(body);
	if (/uue/i.test(encoding)) return decodeUuencoded(body, context);
	return body;
}

export function decodeBase64(bytes: Buffer): Buffer {
	const text = bytes.toString('latin1');
	const padding = text.indexOf('=');
	// Node stops at the first padding, but some senders pad each line or chunk. Anything else that
	// follows padding is a list's footer.
	if (padding < 0 || /^[=\s]*$/.test(text.slice(padding))) return Buffer.from(text, 'base64');

	const decoded = Buffer.allocUnsafe(Math.ceil((text.length * 3) / 4));
	let length = 0;
	for (const { 0: chunk, index } of text.matchAll(/[^=]+/g)) {
		if (index > padding && /[^A-Za-z0-9+/\s]|\S \S/.test(chunk)) break;
		length += decoded.write(chunk, length, 'base64');
	}
	return decoded.subarray(0, length);
}

const HEX_VALUES = Int8Array.from({ length: 256 }, (_, byte) => {
	const value = parseInt(String.fromCharCode(byte), 16);
	return Number.isNaN(value) ? -1 : value;
});

/** An `=` that starts neither an escape nor a soft line break stays (RFC 2045, section 6.7). */
export function decodeQuotedPrintable(bytes: Buffer): Buffer {
	const decoded = Buffer.allocUnsafe(bytes.length);
	const end = bytes.length;
	let length = 0;
	for (let index = 0; index < end; index++) {
		const byte = bytes[index];
		if (byte !== EQUALS) {
			decoded[length++] = byte;
			continue;
		}
		const value =
			index + 2 < end ? (HEX_VALUES[bytes[index + 1]] << 4) | HEX_VALUES[bytes[index + 2]] : -1;
		if (value >= 0) {
			decoded[length++] = value;
			index += 2;
			continue;
		}
		let next = index + 1;
		while (next < end && (bytes[next] === 0x20 || bytes[next] === 0x09 || bytes[next] === 0x0d))
			next++;
		if (next === end || bytes[next] === LF) index = next;
		else decoded[length++] = byte;
	}
	return decoded.subarray(0, length);
}

import { hash } from 'node:crypto';
import { extname } from 'node:path';

/** File systems allow 255. The rest is room for a number. */
const MAX_NAME_BYTES = 240;
const MAX_EXTENSION_LENGTH = 16;

/** What Windows or Unix refuses, controls, and the marks that make a name read backwards. */
const RESTRICTED = /[<>:"/\\|?*\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]|[. ]$/gu;
/** Windows' devices, and the one name that n8n bars by default. */
const RESERVED = /^(?:(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)|\.git$)/i;

function splitExtension(name: string): [stem: string, extension: string] {
	const extension = extname(name);
	if (!extension || extension.length > MAX_EXTENSION_LENGTH) return [name, ''];
	return [name.slice(0, -extension.length), extension];
}

/** The hash keeps names apart that differ only in the part that is cut. */
function shorten(name: string): string {
	const [stem, extension] = splitExtension(name);
	const ending = `~${hash('sha256', name).slice(0, 12)}${extension}`;
	const room = new Uint8Array(MAX_NAME_BYTES - Buffer.byteLength(ending));
	return stem.slice(0, new TextEncoder().encodeInto(stem, room).read) + ending;
}

/** Makes text that a sender chose into one harmless name of a file or directory. */
export function pathSegment(text: string): string {
	const cleaned = text.replace(RESTRICTED, '_');
	const name = cleaned === '' || RESERVED.test(cleaned) ? `_${cleaned}` : cleaned;
	return Buffer.byteLength(name) > MAX_NAME_BYTES ? shorten(name) : name;
}

export function numberedName(name: string, number: number): string {
	const [stem, extension] = splitExtension(name);
	return number === 0 ? name : `${stem}_${number}${extension}`;
}

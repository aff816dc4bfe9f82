import type { ParseContext } from '../ParseContext';
import { Cursor } from './Cursor';

const WINDOW = 4096;
/** A reference of two bytes stands for at most 17. */
const MAX_RATIO = 9;
/** What the window holds at the start (MS-OXRTFCP). */
const PRESET =
	'{\\rtf1\\ansi\\mac\\deff0\\deftab720{\\fonttbl;}{\\f0\\fnil \\froman \\fswiss \\fmodern ' +
	'\\fscript \\fdecor MS Sans SerifSymbolArialTimes New RomanCourier{\\colortbl\\red0\\green0' +
	'\\blue0\r\n\\par \\pard\\plain\\f0\\fs20\\b\\i\\u\\tab\\tx';

export function decompressRtf(bytes: Buffer, context: ParseContext): Buffer {
	const cursor = new Cursor(bytes);
	const header = cursor.take(16);
	if (header.toString('latin1', 8, 12) !== 'LZFu') return bytes.subarray(header.length);

	const size = Math.min(header.readUInt32LE(4), bytes.length * MAX_RATIO);
	context.spend('unpackedBytes', size);
	const output = Buffer.alloc(PRESET.length + size);
	let length = output.write(PRESET, 'latin1');
	let flags = 1;
	while (length < output.length) {
		if (flags === 1) flags = cursor.uint(1) | 0x100;
		if (flags & 1) {
			const reference = (cursor.uint(1) << 8) | cursor.uint(1);
			const distance = (length - (reference >> 4)) & (WINDOW - 1);
			if (distance === 0) break;
			for (let left = (reference & 15) + 2; left > 0; left--, length++) {
				output[length] = output[length - distance];
			}
		} else output[length++] = cursor.uint(1);
		flags >>= 1;
	}
	return output.subarray(PRESET.length, length);
}

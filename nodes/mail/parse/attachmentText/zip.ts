import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import type { Entry } from 'yauzl';

import { readDocx, readXlsx } from './office';
import { ENCRYPTED, LIMITS, NotRead, notRead, type Reading, UNSUPPORTED } from './reading';

/** Folders, and what macOS and Windows leave in them. */
const NO_FILE = /[/\\]$|^__MACOSX\/|(^|\/)(\.DS_Store|Thumbs\.db)$/;
/** Shows another office format, whose parts are no files to a person. */
const OTHER_OFFICE_PART = /^(\[Content_Types\]\.xml|META-INF\/manifest\.xml|Index\/Document\.iwa)$/;
const TOO_LARGE = notRead('tooLarge', 'the file unpacks to too much');
const OTHER_COMPRESSION = notRead('unsupported', 'this kind of compression is not supported');

/** Reads a ZIP file, which is also what a Word or Excel file is. */
export async function readZip(
	content: Buffer,
	characters: number,
	decode: (name: Buffer) => string,
): Promise<Reading> {
	const yauzl = await import('yauzl');
	// Windows writes names in the sender's own charset, where yauzl would take them for CP437.
	const zip = await yauzl.fromBufferPromise(content, { decodeStrings: false });
	if (zip.entryCount > LIMITS.members)
		return notRead('tooLarge', `the file holds more than ${LIMITS.members} files`);

	let room = LIMITS.unpackedBytes;
	// yauzl holds the data to its declared size, and leaves the checksum to its caller.
	const unpack = async (entry: Entry): Promise<Buffer> => {
		if (entry.uncompressedSize > room) throw new NotRead(TOO_LARGE);
		if (entry.isEncrypted()) throw new NotRead(ENCRYPTED);
		if (!entry.canDecodeFileData()) throw new NotRead(OTHER_COMPRESSION);
		room -= entry.uncompressedSize;
		const bytes = await buffer(await zip.openReadStreamPromise(entry));
		if (crc32(bytes) !== entry.crc32) throw new Error('Wrong checksum');
		return bytes;
	};
	const members: Array<{ fileName: string; content: () => Promise<Buffer> }> = [];
	for await (const entry of zip.eachEntry()) {
		const fileName = decode(entry.fileNameRaw);
		if (!NO_FILE.test(fileName)) members.push({ fileName, content: () => unpack(entry) });
	}

	const has = (name: RegExp): boolean => members.some(({ fileName }) => name.test(fileName));
	const isWord = has(/^word\/document\d*\.xml$/);
	if (!isWord && !has(/^xl\/workbook\.xml$/))
		return has(OTHER_OFFICE_PART) ? UNSUPPORTED : { text: '', members };

	// Pictures and macros stay packed.
	const parts: Record<string, Buffer> = {};
	for (const { fileName, content } of members)
		if (/\.(xml|rels)$/.test(fileName)) parts[fileName] = await content();
	return isWord ? await readDocx(parts) : await readXlsx(parts, characters);
}

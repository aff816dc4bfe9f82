import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import type { Entry, ZipFile } from 'yauzl';

import { readDocx, readXlsx } from './office';
import { ENCRYPTED, LIMITS, type Member, NotRead, notRead, type Reading } from './reading';

/** Folders, and what macOS and Windows leave in them. */
const NO_FILE = /[/\\]$|^__MACOSX\/|(^|\/)(\.DS_Store|Thumbs\.db)$/;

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
	const members: Member[] = [];
	for await (const entry of zip.eachEntry()) {
		const fileName = decode(entry.fileNameRaw);
		const open: Member['open'] = async () => {
			if (entry.uncompressedSize > room)
				throw new NotRead(notRead('tooLarge', 'the file unpacks to too much'));
			room -= entry.uncompressedSize;
			return { content: await unpack(zip, entry), contentType: '' };
		};
		if (!NO_FILE.test(fileName)) members.push({ fileName, open });
	}

	const has = (name: RegExp): boolean => members.some(({ fileName }) => name.test(fileName));
	if (has(/^word\/document\d*\.xml$/)) return await readDocx(await xmlParts(members));
	if (has(/^xl\/workbook\.xml$/)) return await readXlsx(await xmlParts(members), characters);
	// Other office formats, whose parts are no files to a person.
	if (has(/^(\[Content_Types\]\.xml|META-INF\/manifest\.xml|Index\/Document\.iwa)$/))
		return notRead('unsupported', 'this type of file is not supported');
	return { text: '', members };
}

/** yauzl holds the data to its declared size, and leaves the checksum to its caller. */
async function unpack(zip: ZipFile, entry: Entry): Promise<Buffer> {
	if (entry.isEncrypted()) throw new NotRead(ENCRYPTED);
	if (!entry.canDecodeFileData())
		throw new NotRead(notRead('unsupported', 'this kind of compression is not supported'));
	const content = await buffer(await zip.openReadStreamPromise(entry));
	if (crc32(content) !== entry.crc32) throw new Error('Wrong checksum');
	return content;
}

/** Pictures and macros stay packed. */
async function xmlParts(members: Member[]): Promise<Record<string, Buffer>> {
	const parts: Record<string, Buffer> = {};
	for (const { fileName, open } of members) {
		if (/\.(xml|rels)$/.test(fileName)) parts[fileName] = (await open()).content;
	}
	return parts;
}

import { Damaged } from './Cursor';

/*
 * The file system inside an Outlook .msg file (MS-CFB). The reader @kenjiuno/msgreader follows a
 * circular chain of sectors until the memory is full. Here no sector or entry is visited twice,
 * so the work never exceeds the file's size.
 */

export interface Storage {
	streams: Map<string, Buffer>;
	storages: Map<string, Storage>;
}

const SIGNATURE = Buffer.from('d0cf11e0a1b11ae1', 'hex');
const HEADER = {
	sectorShift: 30,
	tableLength: 44,
	directory: 48,
	miniTable: 60,
	moreTable: 68,
	table: 76,
	end: 512,
};
const ENTRY = {
	nameLength: 64,
	type: 66,
	left: 68,
	right: 72,
	child: 76,
	start: 116,
	size: 120,
	end: 128,
};
const STORAGE_TYPE = 1;
/** Higher numbers are marks, such as "end of chain" and "no entry". */
const MAX_NUMBER = 0xfffffffa;
const MINI_SECTOR_BYTES = 64;
/** Smaller streams lie in the mini stream. */
const MINI_CUTOFF = 4096;

export function isCompoundFile(bytes: Buffer): boolean {
	return SIGNATURE.equals(bytes.subarray(0, SIGNATURE.length));
}

function uint32(bytes: Buffer, offset: number): number {
	if (offset + 4 > bytes.length) throw new Damaged();
	return bytes.readUInt32LE(offset);
}

/** Blocks of one size, each of which can be taken once. */
class Blocks {
	private readonly taken: Uint8Array;

	constructor(
		private readonly bytes: Buffer,
		readonly size: number,
	) {
		this.taken = new Uint8Array(Math.ceil(bytes.length / size));
	}

	take(number: number): Buffer {
		if (this.taken[number] !== 0) throw new Damaged();
		this.taken[number] = 1;
		return this.bytes.subarray(number * this.size, (number + 1) * this.size);
	}

	/** Joins the blocks that `table` links from `start` on, up to `length` bytes where that is known. */
	chain(table: Buffer, start: number, length?: number): Buffer {
		const blocks: Buffer[] = [];
		const count = Math.ceil((length ?? Infinity) / this.size);
		let next = start;
		while (next <= MAX_NUMBER && blocks.length < count) {
			blocks.push(this.take(next));
			next = uint32(table, next * 4);
		}
		const joined = Buffer.concat(blocks);
		if (joined.length < (length ?? 0)) throw new Damaged();
		return joined.subarray(0, length);
	}
}

/** The allocation table. The header lists its first sectors, and a chain of sectors lists the rest. */
function readTable(header: Buffer, sectors: Blocks): Buffer {
	const lists = [header.subarray(HEADER.table, HEADER.end)];
	const count = uint32(header, HEADER.tableLength);
	let listed = lists[0].length / 4;
	let next = uint32(header, HEADER.moreTable);
	while (listed < count) {
		const sector = sectors.take(next);
		next = uint32(sector, sectors.size - 4);
		lists.push(sector.subarray(0, -4));
		listed += sectors.size / 4 - 1;
	}
	const list = Buffer.concat(lists);
	return Buffer.concat(
		Array.from({ length: count }, (_, index) => sectors.take(uint32(list, index * 4))),
	);
}

/** The root storage. Throws `Damaged`. */
export function readCompoundFile(bytes: Buffer): Storage {
	const shift = uint32(bytes, HEADER.sectorShift) & 0xffff;
	if (shift !== 9 && shift !== 12) throw new Damaged();
	const sectors = new Blocks(bytes.subarray(2 ** shift), 2 ** shift);
	const table = readTable(bytes, sectors);
	const entries = new Blocks(sectors.chain(table, uint32(bytes, HEADER.directory)), ENTRY.end);
	const rootEntry = entries.take(0);
	const miniTable = sectors.chain(table, uint32(bytes, HEADER.miniTable));
	const streamOf = (entry: Buffer, blocks = sectors, links = table): Buffer =>
		blocks.chain(links, uint32(entry, ENTRY.start), uint32(entry, ENTRY.size));
	const miniSectors = new Blocks(streamOf(rootEntry), MINI_SECTOR_BYTES);

	const root: Storage = { streams: new Map(), storages: new Map() };
	const pending: Array<[number, Storage]> = [[uint32(rootEntry, ENTRY.child), root]];
	for (const [number, parent] of pending) {
		if (number > MAX_NUMBER) continue;
		const entry = entries.take(number);
		const isMini = uint32(entry, ENTRY.size) < MINI_CUTOFF;
		const name = entry.toString('utf16le', 0, ENTRY.nameLength).split('\0', 1)[0];
		pending.push([uint32(entry, ENTRY.left), parent], [uint32(entry, ENTRY.right), parent]);
		if (entry[ENTRY.type] === STORAGE_TYPE) {
			const storage: Storage = { streams: new Map(), storages: new Map() };
			parent.storages.set(name, storage);
			pending.push([uint32(entry, ENTRY.child), storage]);
		} else if (isMini) parent.streams.set(name, streamOf(entry, miniSectors, miniTable));
		else parent.streams.set(name, streamOf(entry));
	}
	return root;
}

/*
 * The file system inside an Outlook .msg file (MS-CFB). The reader @kenjiuno/msgreader follows a
 * circular chain of sectors until the memory is full. Here no sector or entry is visited twice,
 * so the work never exceeds the file's size.
 */

export interface Storage {
	streams: Map<string, Buffer>;
	storages: Map<string, Storage>;
}

const HEADER = { sectorShift: 30, tableLength: 44, directory: 48, miniTable: 60, moreTable: 68 };
/** Where the header lists the allocation table's first sectors. */
const FIRST_TABLE_LIST = [76, 512];
const ENTRY = { nameLength: 64, type: 66, left: 68, right: 72, child: 76, start: 116, size: 120 };
const ENTRY_BYTES = 128;
const STORAGE_TYPE = 1;
/** Higher numbers are marks, such as "end of chain" and "no entry". */
const MAX_NUMBER = 0xfffffffa;
const MINI_SECTOR_BYTES = 64;
/** Smaller streams lie in the mini stream. */
const MINI_CUTOFF = 4096;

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
		if (this.taken[number] !== 0) throw new RangeError('A block is missing or used twice');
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
			next = table.readUInt32LE(next * 4);
		}
		const joined = Buffer.concat(blocks);
		if (joined.length < (length ?? 0)) throw new RangeError('A stream ends early');
		return joined.subarray(0, length);
	}
}

/** The allocation table. The header lists its first sectors, and a chain of sectors lists the rest. */
function readTable(header: Buffer, sectors: Blocks): Buffer {
	const lists = [header.subarray(...FIRST_TABLE_LIST)];
	const count = header.readUInt32LE(HEADER.tableLength);
	let listed = lists[0].length / 4;
	let next = header.readUInt32LE(HEADER.moreTable);
	while (listed < count) {
		const sector = sectors.take(next);
		next = sector.readUInt32LE(sectors.size - 4);
		lists.push(sector.subarray(0, -4));
		listed += sectors.size / 4 - 1;
	}
	const list = Buffer.concat(lists);
	return Buffer.concat(
		Array.from({ length: count }, (_, index) => sectors.take(list.readUInt32LE(index * 4))),
	);
}

/** The root storage. A damaged file throws a RangeError. */
export function readCompoundFile(bytes: Buffer): Storage {
	const shift = bytes.readUInt16LE(HEADER.sectorShift);
	if (shift !== 9 && shift !== 12) throw new RangeError('The sector size is unknown');
	const sectors = new Blocks(bytes.subarray(2 ** shift), 2 ** shift);
	const table = readTable(bytes, sectors);
	const entries = new Blocks(
		sectors.chain(table, bytes.readUInt32LE(HEADER.directory)),
		ENTRY_BYTES,
	);
	const rootEntry = entries.take(0);
	const miniTable = sectors.chain(table, bytes.readUInt32LE(HEADER.miniTable));
	const streamOf = (entry: Buffer, blocks = sectors, links = table): Buffer =>
		blocks.chain(links, entry.readUInt32LE(ENTRY.start), entry.readUInt32LE(ENTRY.size));
	const miniSectors = new Blocks(streamOf(rootEntry), MINI_SECTOR_BYTES);

	const root: Storage = { streams: new Map(), storages: new Map() };
	const pending: Array<[number, Storage]> = [[rootEntry.readUInt32LE(ENTRY.child), root]];
	for (const [number, parent] of pending) {
		if (number > MAX_NUMBER) continue;
		const entry = entries.take(number);
		const isMini = entry.readUInt32LE(ENTRY.size) < MINI_CUTOFF;
		const name = entry.toString('utf16le', 0, ENTRY.nameLength).split('\0', 1)[0];
		pending.push(
			[entry.readUInt32LE(ENTRY.left), parent],
			[entry.readUInt32LE(ENTRY.right), parent],
		);
		if (entry[ENTRY.type] === STORAGE_TYPE) {
			const storage: Storage = { streams: new Map(), storages: new Map() };
			parent.storages.set(name, storage);
			pending.push([entry.readUInt32LE(ENTRY.child), storage]);
		} else if (isMini) parent.streams.set(name, streamOf(entry, miniSectors, miniTable));
		else parent.streams.set(name, streamOf(entry));
	}
	return root;
}

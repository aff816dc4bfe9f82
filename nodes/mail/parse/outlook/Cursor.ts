/** A structure that ends early or contradicts itself. */
export class Damaged extends Error {}

/** Reads little-endian fields in turn, and never past the end. */
export class Cursor {
	private position = 0;

	constructor(private readonly bytes: Buffer) {}

	get remaining(): number {
		return this.bytes.length - this.position;
	}

	take(length: number): Buffer {
		return this.bytes.subarray(this.advance(length), this.position);
	}

	/** MAPI values are padded to a multiple of four bytes. */
	takePadded(length: number): Buffer {
		const value = this.take(length);
		this.advance(Math.min(-length & 3, this.remaining));
		return value;
	}

	uint(size: 1 | 2 | 4): number {
		return this.bytes.readUIntLE(this.advance(size), size);
	}

	private advance(length: number): number {
		if (length > this.remaining) throw new Damaged();
		this.position += length;
		return this.position - length;
	}
}

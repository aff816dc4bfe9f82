import { createCipheriv, createHash } from 'node:crypto';
import type { Cipher } from 'node:crypto';

const POOL_BYTES = 4096;

/** The same bytes and numbers for the same seed: a cipher's key stream, which is fast. */
export class Random {
	private readonly cipher: Cipher;
	private pool: Buffer = Buffer.alloc(0);
	private used = 0;

	constructor(seed: string) {
		const key = createHash('sha256').update(seed).digest();
		this.cipher = createCipheriv('aes-256-ctr', key, Buffer.alloc(16));
	}

	bytes(length: number) {
		return this.cipher.update(Buffer.alloc(length));
	}

	/** From `low` up to but not including `high`. */
	between(low: number, high: number) {
		if (this.used === this.pool.length) [this.pool, this.used] = [this.bytes(POOL_BYTES), 0];
		this.used += 4;
		return low + (this.pool.readUInt32LE(this.used - 4) % (high - low));
	}

	pick<T>(choices: T[]) {
		return choices[this.between(0, choices.length)];
	}
}

import { MessageChannel } from 'node:worker_threads';

/** Freeing less than this is not worth the call. */
const MIN_BYTES = 8 * 1024;

/** What is transferred to a closed port is freed at once. */
const { port1: closedPort } = new MessageChannel();
closedPort.close();

/**
 * Frees `memory` now. Left to the garbage collector, each 64 MB of mail would cost a full
 * collection of n8n's large heap. Every view of `memory` becomes empty, so no write to a file
 * or socket may still be using one. Without freeing emails and files, the benchmark's `mix-0ms`
 * takes 30% more CPU time.
 */
export function freeMemory(memory: ArrayBufferLike): void {
	if (memory.byteLength >= MIN_BYTES) closedPort.postMessage(null, [memory as ArrayBuffer]);
}

/**
 * What a socket has received, which is as much garbage again as the emails that are cut from it.
 * Without freeing it, the benchmark's `mix-0ms` takes 40% more CPU time.
 */
export class ReceivedChunks {
	private readonly chunks: Buffer[] = [];
	private spentBytes = 0;

	readonly add = (chunk: Buffer): void => void this.chunks.push(chunk);

	/** The reader is done with so many more of the bytes, and has copied what it keeps of them. */
	spend(bytes: number): void {
		this.spentBytes += bytes;
		let count = 0;
		for (const chunk of this.chunks) {
			if (chunk.length > this.spentBytes) break;
			this.spentBytes -= chunk.length;
			freeBuffer(chunk);
			count++;
		}
		this.chunks.splice(0, count);
	}
}

/** Frees the Buffer's memory, unless it shares that with others. */
export function freeBuffer({ length, buffer }: Buffer): void {
	if (length === buffer.byteLength) freeMemory(buffer);
}

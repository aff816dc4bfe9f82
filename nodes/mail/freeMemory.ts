import { MessageChannel } from 'node:worker_threads';

/** Freeing less than this is not worth the call. */
const MIN_BYTES = 8 * 1024;

/** What is transferred to a closed port is freed at once. */
const { port1: closedPort } = new MessageChannel();
closedPort.close();

/**
 * Frees `memory` now. Left to the garbage collector, each 64 MB of mail would cost a full
 * collection of n8n's large heap. Every view of `memory` becomes empty, so no write to a file
 * or socket may still be using one.
 */
export function freeMemory(memory: ArrayBufferLike): void {
	if (memory.byteLength >= MIN_BYTES) closedPort.postMessage(null, [memory as ArrayBuffer]);
}

import type { TcpNetConnectOpts } from 'node:net';
import { connect, type ConnectionOptions, type TLSSocket } from 'node:tls';

const GATHERED_BYTES = 128 * 1024;
/** The most that one TLS record holds (RFC 8446, 5.1). */
const MAX_RECORD_BYTES = 16 * 1024;
/** A shorter record ends a reply, so nothing is gained by waiting for another. */
const MIN_BULK_RECORD_BYTES = 1024;

/**
 * Opens a TLS socket that emits the records of one read as one chunk, with memory of its own. Node
 * emits each record by itself, and Dovecot's hold 4 KB, so 100 MB of email would be 25,000 chunks.
 * Without it, the benchmark's `mix-0ms` takes 18% more CPU time over IMAP, and 43% over POP3.
 */
export function connectGathering(options: ConnectionOptions & TcpNetConnectOpts): TLSSocket {
	const gathered = Buffer.allocUnsafeSlow(GATHERED_BYTES);
	let start = 0;
	let end = 0;
	let planned: NodeJS.Immediate | undefined;
	let hasRoom = true;

	function flush(): void {
		clearImmediate(planned);
		planned = undefined;
		if (start === end || socket.destroyed) return;
		const chunk = Buffer.allocUnsafeSlow(end - start);
		gathered.copy(chunk, 0, start, end);
		start = end;
		hasRoom = push(chunk);
	}

	function onRecord(length: number): boolean {
		end += length;
		const isFull = end > GATHERED_BYTES - MAX_RECORD_BYTES;
		if (isFull || length < MIN_BULK_RECORD_BYTES) flush();
		else planned ??= setImmediate(flush);
		if (isFull) start = end = 0;
		return hasRoom || socket.readableLength === 0;
	}

	const onread = { buffer: () => gathered.subarray(end), callback: onRecord };
	const socket = connect({ ...options, onread } as ConnectionOptions);
	const push = socket.push.bind(socket);
	// With `onread`, Node pushes only the end of the stream, which must not overtake the last records.
	socket.push = (last: null): boolean => {
		flush();
		return push(last);
	};
	return socket;
}

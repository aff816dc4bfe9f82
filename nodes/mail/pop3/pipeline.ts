import type { Pop3Connection } from './Pop3Connection';
import type { Command, Reply } from './ReplyParser';

/** What may be asked for ahead of the consumer. At a 20 ms round trip this allows 400 MB/s. */
export const WINDOW_BYTES = 8 * 1024 * 1024;
const WINDOW_COMMANDS = 512;

export interface Request {
	command: Command;
	expectedBytes?: number;
}

/**
 * Yields each request with its reply, in order. A slow consumer holds back the next commands, so
 * the link goes idle and is kept alive. Replies that it leaves behind are read and thrown away.
 */
export async function* pipeline<T extends Request>(
	connection: Pop3Connection,
	requests: Iterable<T>,
): AsyncGenerator<[T, Reply]> {
	// Without pipelining, the second command waits in the connection and goes out without a gap.
	const maxCommands = connection.pipelining ? WINDOW_COMMANDS : 2;
	const window: Array<[T, Promise<Reply>]> = [];
	let expectedBytes = 0;
	let heldBytes = 0;
	let abandoned = false;

	// Listed sizes can be wrong, so what really came is bounded too.
	const hold = (bytes: number): void => {
		heldBytes += bytes;
		if (!abandoned) connection.holdReading(heldBytes > 2 * WINDOW_BYTES);
	};
	const take = async (): Promise<[T, Reply]> => {
		const [request, pending] = window.shift()!;
		const reply = await pending;
		expectedBytes -= request.expectedBytes ?? 0;
		hold(-reply.body.length);
		return [request, reply];
	};

	try {
		for (const request of requests) {
			const pending = connection.send(request.command);
			// `take` throws the failure when it reaches this request.
			pending.then(
				({ body }) => hold(body.length),
				() => {},
			);
			window.push([request, pending]);
			expectedBytes += request.expectedBytes ?? 0;
			while (window.length >= maxCommands || expectedBytes >= WINDOW_BYTES) yield await take();
		}
		while (window.length > 0) yield await take();
	} finally {
		abandoned = true;
		connection.holdReading(false);
	}
}

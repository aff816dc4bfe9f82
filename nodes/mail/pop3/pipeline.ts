import type { Pop3Connection } from './Pop3Connection';
import type { Command, Reply } from './ReplyParser';

/** What may be asked for ahead of the consumer. At a 20 ms round trip this allows 400 MB/s. */
export const WINDOW_BYTES = 8 * 1024 * 1024;
const WINDOW_COMMANDS = 512;

/**
 * Yields each value with the reply to its command, in order. A slow consumer holds back the next commands, so
 * the link goes idle and is kept alive. Replies that it leaves behind are read and thrown away.
 */
export async function* pipeline<T>(
	connection: Pop3Connection,
	values: T[],
	commandFor: (value: T) => Command,
): AsyncGenerator<[T, Reply]> {
	// Without pipelining, the second command waits in the connection and goes out without a gap.
	const maxCommands = connection.pipelining ? WINDOW_COMMANDS : 2;
	const window: Array<[T, Command, Promise<Reply>]> = [];
	let expectedBytes = 0;
	let heldBytes = 0;
	let abandoned = false;

	// Listed sizes can be wrong, so what really came is bounded too.
	const hold = (bytes: number): void => {
		heldBytes += bytes;
		if (!abandoned) connection.holdReading(heldBytes > 2 * WINDOW_BYTES);
	};
	const take = async (): Promise<[T, Reply]> => {
		const [value, command, pending] = window.shift()!;
		const reply = await pending;
		expectedBytes -= command.expectedBytes ?? 0;
		hold(-reply.body.length);
		return [value, reply];
	};

	try {
		for (const value of values) {
			const command = commandFor(value);
			const pending = connection.send(command);
			// `take` throws the failure when it reaches this command.
			pending.then(
				({ body }) => hold(body.length),
				() => {},
			);
			window.push([value, command, pending]);
			expectedBytes += command.expectedBytes ?? 0;
			while (window.length >= maxCommands || expectedBytes >= WINDOW_BYTES) yield await take();
		}
		while (window.length > 0) yield await take();
	} finally {
		abandoned = true;
		connection.holdReading(false);
	}
}

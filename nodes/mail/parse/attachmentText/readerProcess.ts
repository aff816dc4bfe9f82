import { on } from 'node:events';
import { Worker } from 'node:worker_threads';

import type { MessageFile, ParseOptions } from '../../message';
import { FileReader } from './FileReader';
import { type FileText, LIMITS } from './reading';

/** `room` is how many more characters are wanted. */
export type ReadRequest = { file: MessageFile; room: number; options: ParseOptions };
/** The file's text, followed by that of each file within it. */
export type ReadAnswer = { texts: FileText[]; seconds: number };
export type ReaderMessage = 'ready' | 'retired' | ReadAnswer | { fault: string };

const MEMORY_BYTES = LIMITS.memoryMb * 1024 * 1024;

/**
 * Ends this process when it has too much memory, in or outside the heap, or when n8n is gone. It
 * is a thread, because a file can keep the main one busy for ever.
 */
const WATCHDOG = `setInterval(() => {
	if (process.memoryUsage.rss() > ${MEMORY_BYTES} || process.ppid !== ${process.ppid})
		process.kill(process.pid, 'SIGKILL');
}, 50)`;

function tell(message: ReaderMessage): Promise<unknown> {
	return new Promise((resolve) => process.send?.(message, resolve));
}

async function serve(): Promise<void> {
	const requests = on(process, 'message') as AsyncIterable<[ReadRequest]>;
	await tell('ready');
	for await (const [{ file, room, options }] of requests) {
		const start = performance.now();
		const texts = await new FileReader(room, options).read(file);
		await tell({ texts, seconds: (performance.now() - start) / 1000 });
		// WebAssembly never gives memory back, and the next file must not be blamed for it.
		if (process.memoryUsage.rss() > MEMORY_BYTES / 2) return void (await tell('retired'));
	}
}

// Ctrl+C and service managers signal n8n's children too, while n8n still finishes its executions.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
new Worker(WATCHDOG, { eval: true, execArgv: [] }).unref();
serve().catch(({ message }: Error) => tell({ fault: message }));

import { setImmediate } from 'node:timers/promises';

import type { Charset } from '../charset/charset';
import { encodeText } from '../charset/encodeText';

const RUN_LENGTH = 128 * 1024;

/** Cuts a text between lines, which then end in CRLF, and lets the event loop turn at each cut. */
export async function* lineRuns(text: string | Buffer): AsyncGenerator<string> {
	for (let start = 0; start < text.length;) {
		if (start > 0) await setImmediate();
		const end = text.indexOf('\n', start + RUN_LENGTH) + 1 || text.length;
		const run =
			typeof text === 'string' ? text.slice(start, end) : text.toString('latin1', start, end);
		yield run.replace(/\r\n?|\n/g, '\r\n');
		start = end;
	}
}

export async function encodeRuns(text: string, charset: Charset): Promise<Buffer[]> {
	const runs: Buffer[] = [];
	for await (const run of lineRuns(text)) runs.push(encodeText(run, charset));
	return runs;
}

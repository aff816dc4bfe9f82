import type { Logger } from 'imapflow';

interface LogEntry {
	src?: string;
	msg?: string;
}

const SPEAKERS: Record<string, string> = { c: 'C', s: 'S' };
const ignore = (): void => {};

/** imapflow formats a level only if the logger has its method, so without a trace it costs nothing. */
export function imapLogger(
	trace: ((line: string) => void) | undefined,
	hideSecret: (text: string) => string,
): Logger {
	// Without `error` and `fatal`, imapflow would print to the console.
	const silent = { error: ignore, fatal: ignore };
	if (!trace) return silent as unknown as Logger;

	const write = ({ src = '', msg = '' }: LogEntry): void => {
		if (!SPEAKERS[src]) return;
		// imapflow hides literals, but a short body may come as a quoted string.
		const line = src === 's' ? hideSecret(msg).replace(/(BODY\[\w*\]) .*/is, '$1 ...') : msg;
		trace(`${SPEAKERS[src]}: ${line}`);
	};
	return { ...silent, debug: write, trace: write } as unknown as Logger;
}

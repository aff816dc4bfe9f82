import { fork } from 'node:child_process';
import { join } from 'node:path';

import { cancelled } from '../../errors';
import type { MessageFile, ParseOptions } from '../../message';
import { entryPoint, type Runner, type RunnerEvents, TaskQueue } from '../TaskQueue';
import type { ReaderMessage } from './readerProcess';
import {
	type FileText,
	LIMITS,
	NO_ROOM,
	notRead,
	type ReadAnswer,
	type ReadRequest,
	type UnreadReason,
} from './reading';

const MEMORY_MB = LIMITS.memoryBytes / 1024 / 1024;
/** Files that wait in the process count towards its memory, so few are sent ahead. */
const AHEAD_BYTES = 8 * 1024 * 1024;
const EXCEEDED = {
	time: notRead('tooLarge', `the file takes more than ${LIMITS.fileSeconds} seconds to read`),
	memory: notRead('tooLarge', `the file needs more than ${MEMORY_MB} MB of memory to read`),
	emailTime: notRead('tooLarge', `earlier files took more than ${LIMITS.emailSeconds} seconds`),
};

const reader = new TaskQueue<ReadRequest, ReadAnswer>({
	name: 'process that reads attachments',
	taskSeconds: LIMITS.fileSeconds,
	idleSeconds: 30,
	start: startProcess,
});

/**
 * A process and not a thread: when one large allocation passes a thread's heap limit, V8 ends all
 * of n8n, and an XLSX of 600 bytes can cause that.
 */
function startProcess(events: RunnerEvents<ReadAnswer>): Runner<ReadRequest> {
	const { file, execArgv } = entryPoint(join(__dirname, 'readerProcess'));
	const child = fork(file, {
		execArgv: [...execArgv, `--max-old-space-size=${MEMORY_MB}`],
		env: { ...process.env, NODE_OPTIONS: '' },
		serialization: 'advanced',
		stdio: 'ignore',
	});
	let isReady = false;
	const unsent: ReadRequest[] = [];
	const sentBytes: number[] = [];
	const sendMore = (): void => {
		while (unsent.length > 0 && sentBytes.reduce((sum, bytes) => sum + bytes, 0) < AHEAD_BYTES) {
			const request = unsent.shift()!;
			sentBytes.push(request.file.content.length);
			// A process that cannot be written to has ended, which its events tell.
			if (child.connected) child.send(request, () => {});
		}
	};
	child.on('message', (message: ReaderMessage) => {
		if (message === 'ready') isReady = true;
		else if (message === 'retired') events.retired();
		else if ('fault' in message) events.failed(new Error(message.fault));
		else {
			sentBytes.shift();
			sendMore();
			events.answered(message);
		}
	});
	child.on('error', events.failed);
	child.on('close', () =>
		isReady ? events.outOfMemory() : events.failed(new Error('it did not start')),
	);
	return {
		send: (request) => {
			unsent.push(request);
			sendMore();
		},
		setBusy: (isBusy) => {
			for (const handle of [child, child.channel]) handle?.[isBusy ? 'ref' : 'unref']();
		},
		stop: () => void child.kill('SIGKILL'),
	};
}

/** Reads one email's files in order, until `maxCharacters` are used. Inline images count as body. */
export async function readAttachments(
	files: MessageFile[],
	maxCharacters: number,
	options: ParseOptions,
	signal?: AbortSignal,
): Promise<Map<MessageFile, FileText[]>> {
	const results = new Map<MessageFile, FileText[]>();
	let room = Math.min(maxCharacters, LIMITS.characters);
	let seconds = 0;
	const read = async (file: MessageFile): Promise<FileText[]> => {
		const { fileName } = file;
		if (room <= 0) return [{ fileName, ...NO_ROOM }];
		if (seconds >= LIMITS.emailSeconds) return [{ fileName, ...EXCEEDED.emailTime }];
		const outcome = await reader.run({ file, room, options });
		seconds += 'answer' in outcome ? outcome.answer.seconds : LIMITS.fileSeconds;
		if ('exceeded' in outcome) return [{ fileName, ...EXCEEDED[outcome.exceeded] }];
		for (const { text } of outcome.answer.texts) room -= text.length;
		return outcome.answer.texts;
	};
	for (const file of files.filter(({ inline }) => !inline)) {
		if (signal?.aborted) throw cancelled();
		results.set(file, await read(file));
	}
	return results;
}

/** The two fields that Read Attachments adds to an item. */
export function attachmentTextFields(texts: FileText[]): {
	attachmentText: string;
	unreadAttachments: Array<{ fileName: string; reason: UnreadReason }>;
} {
	return {
		attachmentText: texts
			.map(({ fileName, text }) => `--- ${fileName} ---\n${text}`.trimEnd())
			.join('\n\n'),
		unreadAttachments: texts.flatMap(({ fileName, reason }) =>
			reason ? { fileName, reason } : [],
		),
	};
}

import { fork } from 'node:child_process';
import { join } from 'node:path';

import { cancelled } from '../../errors';
import type { MessageFile, ParseOptions } from '../../message';
import { entryPoint, type Runner, silence, TaskQueue } from '../TaskQueue';
import type { ReadAnswer, ReaderMessage, ReadRequest } from './readerProcess';
import { type FileText, LIMITS, NO_ROOM, notRead } from './reading';

const EXCEEDED = {
	time: notRead('tooLarge', `the file takes more than ${LIMITS.taskSeconds} seconds to read`),
	memory: notRead('tooLarge', `the file needs more than ${LIMITS.memoryMb} MB of memory to read`),
};
const NO_TIME = notRead('tooLarge', `earlier files took more than ${LIMITS.emailSeconds} seconds`);

/**
 * A process and not a thread: when one large allocation passes a thread's heap limit, V8 ends all
 * of n8n, and an XLSX of 600 bytes can cause that.
 */
class ReaderProcess extends TaskQueue<ReadRequest, ReadAnswer> {
	protected readonly name = 'process that reads attachments';

	protected start(): Runner<ReadRequest> {
		const { file, execArgv } = entryPoint(join(__dirname, 'readerProcess'));
		const child = fork(file, {
			execArgv: [...execArgv, `--max-old-space-size=${LIMITS.memoryMb}`],
			env: { ...process.env, NODE_OPTIONS: '' },
			serialization: 'advanced',
			stdio: 'ignore',
		});
		let isReady = false;
		child.on('message', (message: ReaderMessage) => {
			if (message === 'ready') isReady = true;
			else if (message === 'retired') this.restart();
			else if ('fault' in message) this.fail(message.fault);
			else this.finish(message);
		});
		child.on('error', ({ message }) => this.fail(message));
		child.on('close', () => (isReady ? this.restart('memory') : this.fail('it did not start')));
		return {
			// A process that cannot be written to has ended, which its events tell.
			send: (request) => void (child.connected && child.send(request, () => {})),
			setBusy: (isBusy) => {
				for (const handle of [child, child.channel]) handle?.[isBusy ? 'ref' : 'unref']();
			},
			stop: () => void silence(child).kill('SIGKILL'),
		};
	}
}

const reader = new ReaderProcess(LIMITS);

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
		if (seconds >= LIMITS.emailSeconds) return [{ fileName, ...NO_TIME }];
		const outcome = await reader.run({ file, room, options }, file.content.length);
		seconds += typeof outcome === 'string' ? LIMITS.taskSeconds : outcome.seconds;
		if (typeof outcome === 'string') return [{ fileName, ...EXCEEDED[outcome] }];
		for (const { text } of outcome.texts) room -= text.length;
		return outcome.texts;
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
	unreadAttachments: Array<Omit<FileText, 'text'>>;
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

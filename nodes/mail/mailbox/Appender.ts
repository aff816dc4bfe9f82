import { sleep } from '../async';
import { digest } from '../digest';
import { MailError, toMailError } from '../errors';
import type { FolderEnd } from '../imap/Destination';
import { COMMANDS_AT_ONCE } from '../imap/ImapSession';
import type { Message, MessageHead } from '../message';
import { mendSavedMail } from '../parse/mime/part';
import { parseInThread } from '../parse/parseMessages';
import type { AccountSession } from './AccountSession';
import { CHARSET, downloadMails, fetchHeads } from './download';
import type { Mailbox } from './mailbox';

const BATCH_BYTES = 8 * 1024 * 1024;
/** A server goes on storing the emails that had reached it when the link broke. */
const QUIET_MS = 1000;

export interface Appended {
	folder: string;
	/** Both are empty unless the server tells them (UIDPLUS). */
	uid: string;
	uidValidity: string;
}

/** One email on its way into a folder. It ends with `stored` or `error`. */
export interface Upload {
	raw: Buffer;
	flags: string[];
	receivedDate?: Date;
	stored?: Appended;
	error?: MailError;
	/** Where the folder ended when the email was sent. Set only while it is unknown whether it arrived. */
	inDoubtAfter?: FolderEnd;
}

/** Whether a batch is full. The limits bound memory, and what is stored after a refusal. */
export function fillsBatch(mails: Upload[], most = COMMANDS_AT_ONCE): boolean {
	const bytes = mails.reduce((sum, { raw }) => sum + raw.length, 0);
	return mails.length >= most || bytes >= BATCH_BYTES;
}

/** Adds emails to one folder, in order, and each once even if the link breaks. */
export class Appender {
	constructor(
		private readonly connection: AccountSession,
		readonly folder: string,
		private end: FolderEnd,
	) {}

	static async open(connection: AccountSession, typed: string): Promise<Appender> {
		const { folder, end } = await connection.destination(typed, { field: 'Folder' });
		return new Appender(connection, folder, end);
	}

	/** Gives each upload its `stored` or `error`, and never rejects. Call it for one batch at a time. */
	async store(batch: Upload[]): Promise<void> {
		const open = (): Upload[] => batch.filter(({ stored, error }) => !stored && !error);
		// After a broken link, one email goes alone. If it breaks the link again, only it fails.
		for (let afterBreak = false; open().length > 0;) {
			const next = (): Upload[] => open().slice(0, afterBreak ? 1 : COMMANDS_AT_ONCE);
			try {
				await this.settleDoubts(open());
				await this.send(next());
				afterBreak = false;
			} catch (thrown) {
				const error = toMailError(thrown);
				// A server that is silent may yet store what it has got.
				const isFinal = error.category !== 'connection' || error.code === 'TIMEOUT';
				const blamed = afterBreak ? next() : [];
				for (const mail of isFinal ? open() : blamed)
					mail.error = mail.inDoubtAfter ? inDoubt(error) : error;
				afterBreak = true;
			}
		}
	}

	/** Throws if the link breaks. */
	private async send(mails: Upload[]): Promise<void> {
		const session = await this.connection.imap();
		const { folder } = this;
		const results = await session.together(mails, ({ raw, flags, receivedDate }) =>
			session.run(`add the email to "${folder}"`, (client) =>
				client.append(folder, raw, flags, receivedDate),
			),
		);
		let broken: MailError | undefined;
		for (const [at, result] of results.entries()) {
			const mail = mails[at];
			if (result.status === 'fulfilled') {
				const { uid = '', uidValidity = '' } = result.value;
				mail.stored = { folder, uid: String(uid), uidValidity: String(uidValidity) };
				if (!broken) this.advance(mail.stored);
			} else if (isRefusal(result.reason as MailError)) {
				mail.error = result.reason as MailError;
			} else {
				mail.inDoubtAfter = this.end;
				broken = session.fail(result.reason as MailError);
			}
		}
		if (broken) throw broken;
	}

	private async settleDoubts(mails: Upload[]): Promise<void> {
		const doubted = mails.filter(({ inDoubtAfter }) => inDoubtAfter);
		if (doubted.length === 0) return;
		const { connection, folder } = this;
		const mailbox = await connection.mailbox(folder, 'read');
		const { uidValidity } = mailbox.place;
		// A folder that was rebuilt since has other UIDs.
		const lastUids = doubted.map(({ inDoubtAfter: end }) =>
			end!.uidValidity === uidValidity ? end!.lastUid : 0,
		);
		const raws = doubted.map(({ raw }) => raw);
		const { signal } = connection.context;
		const uids = await findAppended(mailbox, Math.min(...lastUids), raws, signal).finally(
			// With the folder open, imapflow would follow each APPEND with a round trip of its own.
			() => connection.close(),
		);
		for (const [at, mail] of doubted.entries()) {
			const uid = uids[at];
			mail.inDoubtAfter = undefined;
			if (!uid) continue;
			mail.stored = { folder, uid, uidValidity };
			this.advance(mail.stored);
		}
	}

	private advance({ uid, uidValidity }: Appended): void {
		const { end } = this;
		this.end = uid ? { uidValidity, lastUid: Number(uid) } : { ...end, lastUid: end.lastUid + 1 };
	}
}

function isRefusal({ code }: MailError): boolean {
	return ['COMMAND_REFUSED', 'SERVER_UNAVAILABLE', 'INVALID_INPUT'].includes(code);
}

function inDoubt({ code, message, advice, response }: MailError): MailError {
	return new MailError(code, `${message} (the email may have been stored)`, { advice, response });
}

/** Blank lines, and the line that mbox puts before an email. */
const PREAMBLE = /^\s*(From [^:\n][^\n]*\n)?/;
const FIRST_HEADER = /^[!-9;-z|~]+[ \t]*:[^\r\n]*(\r?)/;
const START_BYTES = 64 * 1024;

/** An .eml file as APPEND wants it. One that is in order is passed on byte for byte. */
export function emlForServer(saved: Buffer): Buffer {
	const file = mendSavedMail(saved);
	const start = file.toString('latin1', 0, START_BYTES);
	const skipped = PREAMBLE.exec(start)![0].length;
	const header = FIRST_HEADER.exec(start.slice(skipped));
	if (!header) {
		throw new MailError('INVALID_INPUT', 'The content to append is not an email', {
			advice: 'Give an .eml file, or its text: header lines, an empty line, and the body.',
		});
	}
	const mail = file.subarray(skipped);
	// Cyrus and others refuse the bare line feeds that Unix programs write.
	return header[1]
		? mail
		: Buffer.from(mail.toString('latin1').replace(/\r?\n/g, '\r\n'), 'latin1');
}

/** For each of `raws`, its UID if it is in the folder above `afterUid`. No UID is given twice. */
async function findAppended(
	mailbox: Mailbox,
	afterUid: number,
	raws: Buffer[],
	signal?: AbortSignal,
): Promise<Array<string | undefined>> {
	let uids = await mailbox.search({ afterUid });
	for (let looks = 0, before = -1; looks < raws.length && uids.length > before; looks++) {
		before = uids.length;
		await sleep(QUIET_MS, signal);
		uids = await mailbox.search({ afterUid });
	}
	const ours = await Promise.all(raws.map((raw) => parseInThread(raw, CHARSET)));
	const found = new Map<Message, string>();
	for (const { entry, head } of await fetchHeads(mailbox, await mailbox.describe(uids))) {
		const alike = ours.filter((one) => !found.has(one) && isStoredAs(one, head));
		let same = alike.find(({ messageId }) => messageId);
		// Without a Message-ID, emails that differ only in their bodies are common, such as alerts.
		const doubtful = !same && alike.length > 0 ? [entry] : [];
		for await (const { bytes } of downloadMails(mailbox, doubtful, Infinity)) {
			const content = contentDigest(await parseInThread(bytes, CHARSET));
			same = alike.find((one) => contentDigest(one) === content);
		}
		if (same) found.set(same, entry.uid);
	}
	return ours.map((one) => found.get(one));
}

/** Goes by the decoded text and files, because Exchange encodes a stored email anew. */
function contentDigest({ body, files }: Message): string {
	return digest([body.content.trim(), files.map(({ content }) => digest(content, 64))], 64);
}

/** Compares a few headers only, as a server may rewrite an email and add headers that it lacks. */
function isStoredAs(ours: MessageHead, theirs: MessageHead): boolean {
	const marks = ({ messageId, date, addresses }: MessageHead): unknown[] => [
		messageId,
		date?.getTime(),
		addresses.from[0]?.address.toLowerCase(),
		addresses.to[0]?.address.toLowerCase(),
	];
	const stored = marks(theirs);
	return (
		ours.subject === theirs.subject && marks(ours).every((mark, at) => !mark || mark === stored[at])
	);
}

import { MailError, toMailError } from '../errors/MailError';
import { type Appended, appendMail, type NewMail } from '../transport/imap/append';
import type { FolderEnd } from '../transport/imap/Destination';
import { COMMANDS_AT_ONCE } from '../transport/imap/ImapSession';
import type { AccountConnection } from './AccountConnection';
import { findAppended } from './findAppended';

const BATCH_BYTES = 8 * 1024 * 1024;

/** One mail on its way into a folder. It ends with `stored` or `error`. */
export interface Upload extends NewMail {
	stored?: Appended;
	error?: MailError;
	/** Set while the mail may be in the folder, behind this point, though the server has not said so. */
	inDoubtAfter?: FolderEnd;
}

/** Whether these are as many as should be in memory, and unanswered, at one time. */
export function fillsBatch(mails: NewMail[]): boolean {
	const bytes = mails.reduce((sum, { raw }) => sum + raw.length, 0);
	return mails.length >= COMMANDS_AT_ONCE || bytes >= BATCH_BYTES;
}

/** Adds mail to one folder, in order, and each once even if the link breaks. */
export class Appender {
	constructor(
		private readonly connection: AccountConnection,
		readonly folder: string,
		private end: FolderEnd,
	) {}

	/** One batch at a time. Never rejects. */
	async store(batch: Upload[]): Promise<void> {
		const open = (): Upload[] => batch.filter(({ stored, error }) => !stored && !error);
		// After a break one mail goes alone, so that one which breaks every link fails no other.
		for (let afterBreak = false; open().length > 0;) {
			const next = (): Upload[] => (afterBreak ? open().slice(0, 1) : open());
			try {
				await this.settleDoubts(open());
				await this.send(next());
				afterBreak = false;
			} catch (thrown) {
				const error = toMailError(thrown);
				// A server that is silent may yet store what it has got.
				const isFinal = error.category !== 'connection' || error.code === 'TIMEOUT';
				for (const mail of isFinal ? open() : afterBreak ? next() : []) {
					mail.error = mail.inDoubtAfter ? inDoubt(error) : error;
				}
				afterBreak = true;
			}
		}
	}

	/** Throws if the link breaks. */
	private async send(mails: Upload[]): Promise<void> {
		const session = await this.connection.imap();
		const results = await session.together(mails, (mail) => appendMail(session, this.folder, mail));
		let broken: MailError | undefined;
		for (const [at, result] of results.entries()) {
			const mail = mails[at];
			if (result.status === 'fulfilled') {
				mail.stored = result.value;
				if (!broken) this.advance(result.value);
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

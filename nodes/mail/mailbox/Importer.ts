import { digest } from '../digest';
import { toMailError } from '../errors';
import { DELETED } from '../imap/flags';
import { storeFlags } from '../imap/store';
import { parseOne } from '../parse/parseMessages';
import type { AccountSession } from './AccountSession';
import type { Appended, Appender, Upload } from './Appender';
import { CHARSET, downloadMails } from './download';
import { findInFolder } from './locate';

export interface Import extends Upload {
	/** Set beside `flags`, as far as the server takes them. */
	keywords: string[];
	skipExisting: boolean;
	/** Set for `skipExisting`. Two emails share it only if their Message-ID and content are the same. */
	contentKey?: string;
	existed?: boolean;
}

/** Appends emails that come from elsewhere: the folder may hold them already, or refuse their keywords. */
export class Importer {
	/** Where each email is that was found or stored, by its `contentKey`. */
	private readonly places = new Map<string | undefined, Appended>();
	private readonly comparedUids = new Set<string>();
	private readonly takesKeyword = new Map<string, boolean>();

	constructor(
		private readonly session: AccountSession,
		readonly appender: Appender,
	) {}

	/** Gives each email its `stored` or `error`, in order, and never rejects. */
	async store(batch: Import[]): Promise<void> {
		try {
			await this.lookUp(batch.filter(({ skipExisting }) => skipExisting));
			const waiting: Import[] = [];
			for (const mail of batch) {
				const { contentKey, keywords } = mail;
				const hasTwin = contentKey && waiting.some((other) => other.contentKey === contentKey);
				const untried = keywords.filter((keyword) => !this.takesKeyword.has(keyword));
				if (hasTwin || untried.length > 0) await this.send(waiting.splice(0));
				mail.stored = this.places.get(contentKey);
				mail.existed = mail.stored !== undefined;
				if (mail.existed) continue;
				mail.flags = [...mail.flags, ...keywords.filter((one) => this.takesKeyword.get(one))];
				if (untried.length > 0) await this.tryKeywords(mail, untried);
				else waiting.push(mail);
			}
			await this.send(waiting);
		} catch (error) {
			for (const mail of batch) if (!mail.stored) mail.error ??= toMailError(error);
		}
	}

	private async send(mails: Import[]): Promise<void> {
		await this.appender.store(mails);
		for (const { contentKey, stored } of mails) {
			if (contentKey && stored) this.places.set(contentKey, stored);
		}
	}

	/** A refusal does not name the keyword. So the email then goes without, and gets them one by one. */
	private async tryKeywords(mail: Import, keywords: string[]): Promise<void> {
		const { flags } = mail;
		await this.send([Object.assign(mail, { flags: [...flags, ...keywords] })]);
		if (mail.stored) for (const keyword of keywords) this.takesKeyword.set(keyword, true);
		if (mail.error?.code !== 'COMMAND_REFUSED') return;
		await this.send([Object.assign(mail, { flags, error: undefined })]);
		if (!mail.stored?.uid) return;
		const { session } = this;
		await session.mailbox(this.appender.folder, 'write');
		for (const keyword of keywords) {
			const storing = storeFlags(await session.imap(), [mail.stored.uid], 'add', [keyword]);
			const error = await storing.catch(toMailError);
			if (error?.category === 'connection') throw error;
			this.takesKeyword.set(keyword, !error);
		}
		await session.close();
	}

	/** Notes the places of the folder's emails that may be the same as one of `mails`. */
	private async lookUp(mails: Import[]): Promise<void> {
		if (mails.length === 0) return;
		const mailbox = await this.session.mailbox(this.appender.folder, 'read');
		const messageIds: string[] = [];
		const sameSize: string[][] = [];
		for (const mail of mails) {
			const { messageId, contentKey } = await identify(mail.raw);
			const size = mail.raw.length;
			mail.contentKey = contentKey;
			if (messageId) messageIds.push(messageId);
			// A server finds an ID only as it is written, which the parser may have mended.
			const isSearchable = /^<[!-~]+>$/.test(messageId) && mail.raw.includes(messageId);
			if (!isSearchable) sameSize.push(await mailbox.search({ minBytes: size, maxBytes: size }));
		}
		const isNew = (uid: string): boolean => !this.comparedUids.has(uid);
		const candidates = [
			...[...(await findInFolder(mailbox, messageIds)).values()].flat(),
			...(await mailbox.describe([...new Set(sameSize.flat())].filter(isNew))),
		].filter(({ uid, flags }) => isNew(uid) && !flags.includes(DELETED));
		const { folder, uidValidity } = mailbox.place;
		for await (const { entry, bytes } of downloadMails(mailbox, candidates, Infinity)) {
			this.places.set((await identify(bytes)).contentKey, { folder, uid: entry.uid, uidValidity });
			this.comparedUids.add(entry.uid);
		}
		// With the folder open, imapflow would follow each APPEND with a round trip of its own.
		await this.session.close();
	}
}

/** Goes by what the email says, as a server may add headers or encode it anew. */
async function identify(raw: Buffer): Promise<{ messageId: string; contentKey: string }> {
	const message = await parseOne(raw, { ...CHARSET, detailed: true });
	const { messageId, date, subject, addresses, detail, files, unreadable } = message;
	const texts = detail?.bodyParts.map(({ content }) => content.trim());
	const hashes = files.map(({ fileName, sha256 }) => [fileName, sha256]);
	const content = unreadable ? raw : [messageId, date, subject, addresses, texts, hashes];
	return { messageId, contentKey: digest(content, 64) };
}

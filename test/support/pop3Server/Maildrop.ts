import type { Pop3ServerOptions } from './options';

export interface StoredMail {
	uid: string;
	bytes: Buffer;
	/** What LIST says. */
	size: number;
	/** Retrieved in a session that ended with QUIT, on a server that hides such mail. */
	hidden: boolean;
}

const GMAIL_WINDOW = 250;

export class Maildrop {
	mails: StoredMail[] = [];
	locked = false;
	lastLoginAt = -Infinity;
}

export function multiline(content: Buffer | string[]) {
	const text = Array.isArray(content)
		? content.map((line) => `${line}\r\n`).join('')
		: content.toString('latin1');
	const stuffed = text.replace(/(^|\r\n)\./g, '$1..');
	const lineEnd = text === '' || text.endsWith('\r\n') ? '' : '\r\n';
	return `+OK\r\n${stuffed}${lineEnd}.`;
}

/** The TRANSACTION state of RFC 1939. Replies are Latin-1 text without their last line break. */
export class Transaction {
	private readonly listed: StoredMail[];
	private readonly deleted = new Set<StoredMail>();
	private readonly retrieved = new Set<StoredMail>();

	constructor(
		readonly drop: Maildrop,
		private readonly options: Pop3ServerOptions,
		private readonly recent: boolean,
	) {
		const visible = drop.mails.filter((mail) => recent || !mail.hidden);
		this.listed = options.gmail && !recent ? visible.slice(0, GMAIL_WINDOW) : visible;
	}

	run(verb: string, [number, lines]: string[]): string {
		if (verb === 'NOOP') return '+OK';
		if (verb === 'QUIT') return this.update();
		if (verb === 'RSET') {
			this.deleted.clear();
			return '+OK';
		}
		if (verb === 'STAT') {
			const kept = this.listed.filter((mail) => !this.deleted.has(mail));
			return `+OK ${kept.length} ${kept.reduce((sum, mail) => sum + mail.size, 0)}`;
		}
		const field = verb === 'UIDL' ? 'uid' : verb === 'LIST' ? 'size' : undefined;
		if (field && number === undefined) {
			return multiline(
				this.listed.flatMap((mail, i) => (this.deleted.has(mail) ? [] : `${i + 1} ${mail[field]}`)),
			);
		}
		const mail = this.listed[Number(number) - 1];
		if (!mail || this.deleted.has(mail)) return '-ERR no such message';
		if (field) return `+OK ${number} ${mail[field]}`;
		if (verb === 'TOP') return multiline(top(mail.bytes, Number(lines)));
		if (verb === 'RETR') {
			this.retrieved.add(mail);
			return multiline(mail.bytes);
		}
		if (verb !== 'DELE') return '-ERR unknown command';
		if (this.options.refuseDelete?.(mail.uid)) return '-ERR this message cannot be deleted';
		this.deleted.add(mail);
		return '+OK';
	}

	private update() {
		this.drop.mails = this.drop.mails.filter((mail) => !this.deleted.has(mail));
		if (this.options.hidesRetrieved || (this.options.gmail && !this.recent)) {
			for (const mail of this.retrieved) mail.hidden = true;
		}
		return '+OK bye';
	}
}

function top(bytes: Buffer, bodyLines: number) {
	const lines = bytes.toString('latin1').split('\r\n');
	const blank = lines.indexOf('');
	return blank === -1 ? lines : lines.slice(0, blank + 1 + bodyLines);
}

export interface StoredMail {
	uid: number;
	raw: Buffer;
	flags: Set<string>;
	/** Gmail's, as they are on the wire. */
	labels: Set<string>;
	date: Date;
	/** Until a session selects the folder. */
	recent: boolean;
}

export interface FolderOptions {
	/** Such as `\\Sent` or `\\Noselect`. */
	attributes?: string[];
	readOnly?: boolean;
	permanentFlags?: string[];
}

export const SYSTEM_FLAGS = ['\\Answered', '\\Flagged', '\\Deleted', '\\Seen', '\\Draft'];

let lastUidValidity = 1000;

export class Folder {
	uidValidity = ++lastUidValidity;
	uidNext = 1;
	mails: StoredMail[] = [];
	attributes: string[];
	readOnly: boolean;
	permanentFlags: string[];
	/** The sessions that have it selected. */
	readonly watchers = new Set<() => void>();

	constructor(
		public path: string,
		options: FolderOptions = {},
	) {
		this.attributes = options.attributes ?? [];
		this.readOnly = options.readOnly ?? false;
		this.permanentFlags = options.permanentFlags ?? [...SYSTEM_FLAGS, '\\*'];
	}

	add(raw: Buffer, flags: Iterable<string> = [], date = new Date()) {
		const mail = {
			uid: this.uidNext++,
			raw,
			flags: new Set(flags),
			labels: new Set<string>(),
			date,
			recent: true,
		};
		this.mails.push(mail);
		this.changed();
		return mail;
	}

	remove(mails: StoredMail[]) {
		const gone = new Set(mails);
		this.mails = this.mails.filter((mail) => !gone.has(mail));
		this.changed();
	}

	private changed() {
		for (const watcher of this.watchers) watcher();
	}
}

export function headerBlock({ raw }: StoredMail) {
	const blank = /\r?\n\r?\n/.exec(raw.toString('latin1', 0, 256 * 1024));
	return blank ? raw.subarray(0, blank.index + blank[0].length) : raw;
}

import { MailError } from '../../../../nodes/mail/errors';
import type { Mailbox, MailAction } from '../../../../nodes/mail/mailbox/mailbox';
import type { VirtualClock } from './VirtualClock';

export type ServerKind = 'imap' | 'pop3' | 'gmailPop3';

interface ModelMail {
	uid: string;
	name: string;
	received: Date;
	flags: string[];
	/** In place of the Received header. */
	headers?: string;
	/** What the server lists in place of the real size. */
	size?: number;
}

const FIRST_UID_VALIDITY = 7;

class ModelFolder {
	mails: ModelMail[] = [];
	uidValidity = FIRST_UID_VALIDITY;
	nextUid = 1;
	/** Mail from this UID on is recent to the next session that sees it. */
	firstRecent = 1;
}

export const lost = () => new MailError('CONNECTION_LOST', 'The link broke', { advice: 'Wait.' });

export const nameOf = (bytes: Buffer) => /Subject: (.*)\r/.exec(bytes.toString())![1];

const bytesOf = ({ name, received, headers }: ModelMail) =>
	Buffer.from(
		`${headers ?? `Received: by mx; ${received.toUTCString()}`}\r\nSubject: ${name}\r\n\r\nText\r\n`,
	);

/** What the Mailbox contract promises, in memory, so that a run takes no real time. */
export class ModelServer {
	readonly folders = new Map(
		['INBOX', 'Other', 'Done', 'Errors', 'Sent'].map((path) => [path, new ModelFolder()]),
	);
	actions: Array<{ name: string; action: MailAction }> = [];
	logins = 0;
	openSessions = 0;
	downloads = 0;
	window = 4;
	tellsNewUids = true;
	/** Throws to make the named call fail. */
	fault: (call: string, names: string[]) => void = () => {};
	/** Changes each mailbox that is opened. */
	alter: (mailbox: Mailbox) => Partial<Mailbox> = () => ({});
	withheld = new Set<string>();
	private arrival = new AbortController();
	private restarts = 0;

	constructor(
		readonly kind: ServerKind,
		private readonly clock: VirtualClock,
	) {}

	get mails() {
		return this.folder().mails;
	}

	set mails(mails) {
		this.folder().mails = mails;
	}

	folder(path = 'INBOX') {
		const folder = this.folders.get(path);
		if (folder) return folder;
		throw new MailError('FOLDER_NOT_FOUND', `There is no folder ${path}`, { advice: 'Create it.' });
	}

	names(path?: string) {
		return this.folder(path).mails.map(({ name }) => name);
	}

	add(...names: string[]) {
		for (const name of names) this.put('INBOX', { name });
	}

	put(path: string, mail: Partial<ModelMail> & { name: string }) {
		const uid = this.uidOf(this.folder(path), this.folder(path).nextUid++);
		this.folder(path).mails.push({ received: new Date(this.clock.now()), flags: [], ...mail, uid });
		this.arrival.abort();
		return uid;
	}

	move(name: string, from: string, to: string) {
		const { mails } = this.folder(from);
		const [mail] = mails.splice(
			mails.findIndex((one) => one.name === name),
			1,
		);
		return this.put(to, mail);
	}

	setFlags(name: string, flags: string[]) {
		this.mails.find((mail) => mail.name === name)!.flags = flags;
		this.arrival.abort();
	}

	renumber() {
		const folder = this.folder();
		folder.uidValidity++;
		folder.nextUid = 1;
		for (const mail of folder.mails) mail.uid = this.uidOf(folder, folder.nextUid++);
		this.restart();
	}

	/** Returns the function that restores the inbox as it is now, with its UIDVALIDITY and next UID. */
	backUp() {
		const backup = structuredClone(this.folder());
		return () => {
			Object.assign(this.folder(), backup);
			this.restart();
		};
	}

	restart() {
		this.restarts++;
		this.arrival.abort();
	}

	connect(accountKey = 'account') {
		this.fault('open', []);
		this.logins++;
		this.openSessions++;
		const link = { isOpen: true, restarts: this.restarts, selected: '' };
		return {
			select: (path: string) => this.select(path, accountKey, link),
			abort: () => this.hangUp(link),
			findFolder: async (typed) => this.folder(typed) && typed,
			incomingFolders: async () => [...this.folders.keys()].filter((path) => path !== 'Sent'),
		};
	}

	private hangUp(link) {
		if (link.isOpen) this.openSessions--;
		link.isOpen = false;
	}

	/** Like Dovecot's, a UIDL changes with the UIDVALIDITY. */
	private uidOf({ uidValidity }: ModelFolder, number: number) {
		if (this.kind === 'imap') return String(number);
		return uidValidity === FIRST_UID_VALIDITY ? `uidl-${number}` : `uidl-${number}-${uidValidity}`;
	}

	private select(path: string, accountKey: string, link): Mailbox {
		const folder = this.folder(path);
		link.selected = path;
		const isImap = this.kind === 'imap';
		const snapshot = folder.mails.slice(0, this.kind === 'gmailPop3' ? this.window : undefined);
		const { firstRecent } = folder;
		let toDelete: ModelMail[] = [];
		const visible = (call: string, uids?: string[]) => {
			if (!link.isOpen || link.restarts !== this.restarts) throw lost();
			if (link.selected !== path) throw new Error(`${path} is not the open folder`);
			folder.firstRecent = folder.nextUid;
			const wanted = new Set(uids);
			const mails = (isImap ? folder.mails : snapshot).filter(
				({ uid }) => !uids || wanted.has(uid),
			);
			this.fault(
				call,
				mails.map(({ name }) => name),
			);
			return mails;
		};
		const perform = (action: MailAction, mails: ModelMail[]) => {
			if (action.type === 'move') this.folder(action.folder);
			for (const { name } of mails) this.actions.push({ name, action });
			if (action.type === 'delete')
				folder.mails = folder.mails.filter((one) => !mails.includes(one));
			if (action.type !== 'move') return undefined;
			const moved = mails.map(
				({ uid, name }) => [uid, this.move(name, path, action.folder)] as const,
			);
			const uids = new Map(this.tellsNewUids ? moved : []);
			return {
				folder: action.folder,
				uidValidity: `${this.folder(action.folder).uidValidity}`,
				uids,
			};
		};
		const stream = async function* (mails: ModelMail[]) {
			for (const mail of mails) yield { uid: mail.uid, bytes: bytesOf(mail) };
		};
		const abort = () => this.hangUp(link);
		const mailbox: Mailbox = {
			place: { accountKey, folder: path, uidValidity: isImap ? `${folder.uidValidity}` : '' },
			traits: {
				ascendingUids: isImap,
				snapshot: !isImap,
				notifies: isImap,
				dropsRetrieved: this.kind === 'gmailPop3',
				loginDelaySeconds: 0,
				listsSentMail: this.kind === 'gmailPop3',
			},
			usable: true,
			nextUid: isImap ? folder.nextUid : undefined,
			search: async ({ afterUid, upToUid } = {}) => {
				if (upToUid === undefined) this.arrival = new AbortController();
				const uids = visible('search').map(({ uid }) => uid);
				return afterUid === undefined ? uids : uids.filter((uid) => Number(uid) > afterUid);
			},
			describe: async (uids) =>
				visible('describe', uids).map((mail) => ({
					uid: mail.uid,
					size: mail.size ?? bytesOf(mail).length,
					flags: [...mail.flags, ...(Number(mail.uid) >= firstRecent ? ['\\Recent'] : [])],
					// Like a real server's, it has whole seconds.
					receivedDate: isImap ? new Date(mail.received.toUTCString()) : undefined,
				})),
			fetchHeaders: (uids) => stream(visible('fetchHeaders', uids)),
			fetch: (entries) => {
				const mails = visible(
					'fetch',
					entries.map(({ uid }) => uid),
				);
				this.downloads += mails.length;
				return stream(mails.filter(({ name }) => !this.withheld.has(name)));
			},
			checkAction: async () => {},
			apply: async (action, uids) => {
				const mails = visible('apply', uids);
				if (isImap) return perform(action, mails);
				toDelete = [...toDelete, ...mails];
				return undefined;
			},
			waitForMail: async (ms, signal) => {
				await this.clock.sleep(ms, AbortSignal.any([signal!, this.arrival.signal]));
				visible('waitForMail');
			},
			close: async () => {
				visible(
					'commit',
					toDelete.map(({ uid }) => uid),
				);
				perform({ type: 'delete' }, toDelete);
				abort();
			},
			abort,
		};
		return { ...mailbox, ...this.alter(mailbox) };
	}
}

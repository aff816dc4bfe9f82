import { MailError } from '../../../../nodes/mail/errors';
import type { Mailbox, MailAction } from '../../../../nodes/mail/mailbox/mailbox';
import type { VirtualClock } from './VirtualClock';

export type ServerKind = 'imap' | 'pop3' | 'gmailPop3';

interface ModelMail {
	uid: string;
	name: string;
	received: Date;
}

export const lost = () => new MailError('CONNECTION_LOST', 'The link broke', { advice: 'Wait.' });

export const nameOf = (bytes: Buffer) => /Subject: (.*)\r/.exec(bytes.toString())![1];

const bytesOf = ({ name, received }: ModelMail) =>
	Buffer.from(`Received: by mx; ${received.toUTCString()}\r\nSubject: ${name}\r\n\r\nText\r\n`);

/** What the Mailbox contract promises, in memory, so that a run takes no real time. */
export class ModelServer {
	mails: ModelMail[] = [];
	actions: Array<{ name: string; action: MailAction }> = [];
	logins = 0;
	openSessions = 0;
	downloads = 0;
	uidValidity = 7;
	window = 4;
	/** Throws to make the named call fail. */
	fault: (call: string, names: string[]) => void = () => {};
	withheld = new Set<string>();
	private nextUid = 1;
	private arrival = new AbortController();

	constructor(
		readonly kind: ServerKind,
		private readonly clock: VirtualClock,
	) {}

	add(...names: string[]) {
		for (const name of names) {
			const uid = this.kind === 'imap' ? String(this.nextUid++) : `uidl-${this.nextUid++}`;
			this.mails.push({ uid, name, received: new Date(this.clock.now()) });
		}
		this.arrival.abort();
	}

	renumber() {
		this.uidValidity++;
		this.nextUid = 1;
		for (const mail of this.mails) mail.uid = String(this.nextUid++);
		this.arrival.abort();
	}

	open(): Mailbox {
		this.fault('open', []);
		this.logins++;
		this.openSessions++;
		const isImap = this.kind === 'imap';
		const { uidValidity } = this;
		const snapshot = this.mails.slice(0, this.kind === 'gmailPop3' ? this.window : undefined);
		let toDelete: ModelMail[] = [];
		let isOpen = true;
		const visible = (call: string, uids?: string[]) => {
			if (!isOpen || uidValidity !== this.uidValidity) throw lost();
			const wanted = new Set(uids);
			const mails = (isImap ? this.mails : snapshot).filter(({ uid }) => !uids || wanted.has(uid));
			this.fault(
				call,
				mails.map(({ name }) => name),
			);
			return mails;
		};
		const perform = (action: MailAction, mails: ModelMail[]) => {
			for (const { name } of mails) this.actions.push({ name, action });
			if (action.type !== 'move' && action.type !== 'delete') return;
			this.mails = this.mails.filter((mail) => !mails.includes(mail));
		};
		const stream = async function* (mails: ModelMail[]) {
			for (const mail of mails) yield { uid: mail.uid, bytes: bytesOf(mail) };
		};
		const abort = () => {
			if (isOpen) this.openSessions--;
			isOpen = false;
		};
		return {
			place: {
				accountKey: 'account',
				folder: 'INBOX',
				uidValidity: isImap ? `${uidValidity}` : '',
			},
			traits: {
				ascendingUids: isImap,
				snapshot: !isImap,
				notifies: isImap,
				dropsRetrieved: this.kind === 'gmailPop3',
				loginDelaySeconds: 0,
			},
			usable: true,
			search: async ({ afterUid } = {}) => {
				this.arrival = new AbortController();
				const uids = visible('search').map(({ uid }) => uid);
				return afterUid === undefined ? uids : uids.filter((uid) => Number(uid) > afterUid);
			},
			describe: async (uids) =>
				visible('describe', uids).map((mail) => ({
					uid: mail.uid,
					size: bytesOf(mail).length,
					flags: [],
					receivedDate: isImap ? mail.received : undefined,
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
				if (isImap) perform(action, mails);
				else toDelete = [...toDelete, ...mails];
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
	}
}

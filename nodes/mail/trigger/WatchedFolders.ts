import { toMailError } from '../errors';
import type { Mailbox } from '../mailbox/mailbox';
import { accountKey } from '../net/account';
import { checkFolder, findOtherFolder } from './checkFolders';
import { fetchMarks } from './fingerprint';
import type { FolderRow, StatusRow } from './ledger/format';
import type { Email, Folder } from './ledger/Ledger';
import { migrateFolder, migrateStart } from './ledger/migrateFormat1';
import { flagged } from './screening';
import { isRefusal } from './setbacks';
import { cutOffAt } from './triggerSettings';
import { SAMPLE_SIZE, serverOf, verifyUids } from './verifyUids';
import { type OpenFolder, WatcherPart } from './WatcherPart';

/** Older email from before the start is known by its arrival time alone. */
const MAX_FINGERPRINTED = 5000;
/** A first listing that comes this soon after publishing holds only email from before it. */
const PROMPT_START_MS = 30_000;

/**
 * The folders that the settings name. Opening one makes sure that the UIDs in the ledger still mean
 * what they meant, and the first time it sets apart the email from before the start.
 */
export class WatchedFolders extends WatcherPart {
	/** By path, the main folder first. Empty until the first connection. */
	readonly watched = new Map<string, Folder>();
	/** The server's path for the main folder. */
	mainPath = '';
	isFound = false;
	/** Whether all are to be checked for new email, and when that last began. */
	isRoundDue = false;
	roundBeganAt = 0;
	/** By path, why one of the other folders cannot be watched for now. */
	readonly refused = new Map<string, string>();
	/** Named in the settings for the first time. */
	private firstPublished: string[] = [];
	/** Only the first try to connect can take all that it finds for old. */
	private isFirstTry = true;
	private lastListing?: string;
	/** By path, the connection over which the folder was last verified. */
	private readonly verifiedOver = new Map<string, unknown>();

	/** Stores the time of publishing, so that it holds even if the server is reached much later. */
	async noteStart(): Promise<void> {
		const { ledger, settings } = this;
		for (const typed of [settings.folder, ...settings.otherFolders]) {
			if (ledger.starts[this.startName(typed)]) continue;
			const account = accountKey(this.session.account);
			const migrated = settings.flag ? undefined : await migrateStart(ledger, account, typed);
			ledger.starts[this.startName(typed)] = migrated ?? this.clock.now();
			if (!migrated) this.firstPublished.push(typed);
			ledger.rows.set(ledger.rows.keys.starts, ledger.starts);
		}
		await ledger.rows.save();
	}

	/** For a publishing that was refused. */
	withdrawStart(): void {
		const { starts, rows } = this.ledger;
		for (const typed of this.firstPublished) delete starts[this.startName(typed)];
		rows.set(rows.keys.starts, starts);
	}

	noteFailure(): void {
		this.isFirstTry = false;
		this.lastListing = undefined;
		this.catchUp();
	}

	/** For when the server's notices of new email may have been missed. */
	catchUp(): void {
		this.isRoundDue ||= this.settings.pollIntervalMs !== undefined;
	}

	async find(mainPath = this.mainPath): Promise<void> {
		this.mainPath = mainPath;
		const found = new Map([[mainPath, this.settings.folder]]);
		const missing = new Set<string>();
		for (const typed of this.settings.otherFolders) {
			try {
				const paths = await findOtherFolder(this.session, this.settings, typed);
				for (const path of paths) if (!found.has(path)) found.set(path, typed);
			} catch (error) {
				if (!this.setAside(typed, error)) throw error;
				missing.add(typed);
			}
		}
		for (const paths of [this.watched, this.refused]) {
			for (const path of paths.keys())
				if (!found.has(path) && !missing.has(path)) paths.delete(path);
		}
		for (const [path, typed] of found) {
			if (this.watched.has(path)) continue;
			await this.watch(path, typed).catch((error: unknown) => {
				if (!this.setAside(path, error)) throw error;
			});
		}
		await this.adoptStranded();
		this.isFirstTry = false;
		this.isFound = true;
	}

	/** The emails of a renamed or deleted folder go on as moved emails of the main folder. */
	private async adoptStranded(): Promise<void> {
		const { ledger } = this;
		const folderId = ledger.folderId(this.mainPath);
		for (const { id, row } of ledger.folders.values()) {
			if (this.watched.has(row.path)) continue;
			const emails = ledger.where((one) => one.folderId === id && one.key && one.id);
			if (emails.length === 0) continue;
			const failure = await this.session.findFolder(row.path).then(() => undefined, toMailError);
			if (failure?.code !== 'FOLDER_NOT_FOUND') continue;
			for (const email of emails) {
				if (!ledger.emails.has(email) || ledger.returnToOrigin(email)) continue;
				if (email.state === 'givenUp' && !email.displacedAt) email.action ??= 'locate';
				ledger.update(email, { folderId, displacedAt: email.displacedAt ?? this.clock.now() });
			}
		}
	}

	/** Whether the trigger has ever reached the server that the credential names now. */
	get hasConnected(): boolean {
		const rows = [...this.ledger.folders.values()].map(({ row }) => row);
		// A ledger of 0.2.0 has no folder row until the server is reached.
		if (rows.length === 0) return this.firstPublished.length === 0;
		return rows.some(({ server }) => server === serverOf(this.session.account));
	}

	/** Until the server is reached, the folders of the last status stand. */
	get statuses(): StatusRow['folders'] {
		const { ledger, settings } = this;
		const before = ledger.status?.folders;
		if (!this.isFound) return before ?? [{ id: '', path: settings.folder, queued: 0 }];
		const statuses: StatusRow['folders'] = [];
		for (const [path, folder] of this.watched) {
			const { id, row } = folder;
			const lastCheck = row.lastCheck ?? before?.find((one) => one.id === id)?.lastCheck;
			const screened = ledger.inFolder(folder).filter(({ key }) => !key);
			statuses.push({ id, path, lastCheck, queued: folder.queued.length + screened.length });
		}
		for (const [path, error] of this.refused) statuses.push({ id: '', path, queued: 0, error });
		return statuses;
	}

	pathOf(folderId: string): string | undefined {
		const path = this.ledger.folders.get(folderId)?.row.path;
		return path !== undefined && this.watched.has(path) ? path : undefined;
	}

	/** Leaves out the emails of folders that are not watched for now. */
	emailsWhere(matches: (email: Email) => unknown): Email[] {
		return this.ledger.where((email) => matches(email) && this.pathOf(email.folderId));
	}

	/** Emails can be displaced by this, so choose those to work on afterwards. */
	async open(path: string): Promise<OpenFolder> {
		try {
			const mailbox = await this.select(path);
			const folder = this.ledger.folders.get(this.ledger.folderId(path))!;
			const open = { ...this.context, mailbox, folder };
			const isVerified = this.isVerified(path) || (await this.isUnchanged(mailbox));
			if (!isVerified || mailbox.place.uidValidity !== folder.row.uidValidity)
				await verifyUids(open);
			this.verifiedOver.set(path, this.session.link);
			return open;
		} catch (error) {
			this.setAside(path, error);
			throw error;
		}
	}

	/** POP3 connects for each check, and one that finds no news and has no work need not be verified. */
	private async isUnchanged(mailbox: Mailbox): Promise<boolean> {
		if (mailbox.traits.ascendingUids) return false;
		const listed = await mailbox.search();
		const before = this.lastListing;
		this.lastListing = `${listed.length} ${listed.at(-1)}`;
		return before === this.lastListing && this.ledger.isAtRest;
	}

	/** One of the other folders that the server refuses must not stop the rest. Tells if that is the case. */
	private setAside(path: string, error: unknown): boolean {
		if (!isRefusal(error) || path === this.mainPath) return false;
		if (!this.refused.has(path) && !this.context.noteResult(error)) this.ports.report(error);
		this.refused.set(path, error.message);
		this.watched.delete(path);
		return true;
	}

	private async watch(path: string, typed: string): Promise<void> {
		const { ledger } = this;
		const id = ledger.folderId(path);
		if (!ledger.folders.has(id)) await this.start(await this.select(path), typed);
		if (this.refused.has(path)) await this.open(path);
		this.refused.delete(path);
		this.watched.set(path, ledger.folders.get(id)!);
		await ledger.rows.save();
	}

	private isVerified(path: string): boolean {
		return this.verifiedOver.has(path) && this.verifiedOver.get(path) === this.session.link;
	}

	private async select(path: string): Promise<Mailbox> {
		const field = path === this.mainPath ? 'Folder' : 'Other Folders';
		const mailbox = await this.session.mailbox(path, 'write', field);
		if (!this.isVerified(path)) await checkFolder(this.session, mailbox, this.settings);
		return mailbox;
	}

	private async start(mailbox: Mailbox, typed: string): Promise<void> {
		const { ledger, settings } = this;
		const { startFrom, flag } = settings;
		const now = this.clock.now();
		const publishedAt = ledger.starts[this.startName(typed)];
		const start = cutOffAt(settings, publishedAt);
		const row: FolderRow = {
			path: mailbox.place.folder,
			server: serverOf(this.session.account),
			uidValidity: mailbox.place.uidValidity,
			numbering: 0,
			cursor: 0,
			unseen: [],
			start,
			cutOff: start,
		};
		if (!flag && (await migrateFolder(ledger, mailbox, row, now))) return;
		this.verifiedOver.set(row.path, this.session.link);
		const isPrompt =
			this.isFirstTry && this.firstPublished.includes(typed) && now - publishedAt < PROMPT_START_MS;
		// The arrival time says nothing about when a flag was set.
		if (startFrom !== 'now' || !(isPrompt || flag)) {
			const byDate = start > 0 && { relisting: { until: 0 }, hasUnknownOld: true };
			return void ledger.addFolder({ ...row, ...byDate });
		}
		const listed = await mailbox.search(flag ? { withFlags: [flag] } : {});
		const old = flag ? flagged(await mailbox.describe(listed), flag) : listed;
		// A migration may not keep arrival times, so the newest old emails get fingerprints too.
		// Each further folder gets fewer, so that those of all folders fit in the ledger.
		const most = Math.ceil(MAX_FINGERPRINTED / (this.watched.size + 1) ** 2);
		// Over POP3 each can cost a round trip.
		const { ascendingUids } = mailbox.traits;
		const newest = await mailbox.describe(old.slice(ascendingUids ? -most : -SAMPLE_SIZE));
		const marks = await fetchMarks(mailbox, newest);
		// The newest email bounds the cut-off as well, in case the server's clock is behind ours.
		const latest = Math.max(0, ...newest.map(({ receivedDate }) => receivedDate?.getTime() ?? 0));
		const cutOff = flag ? 0 : Math.min(start, ascendingUids ? latest + 1 : start);
		const folder = ledger.addFolder({ ...row, cutOff, hasUnknownOld: old.length > marks.size });
		for (const uid of folder.seen.unseenAmong(old, now)) {
			const email = { folderId: folder.id, uid, state: 'finished', attempts: 0 } as const;
			ledger.finish({ ...email, ...marks.get(uid) }, 'old');
		}
	}

	private startName(typed: string): string {
		return JSON.stringify([typed, this.settings.flag ?? '']);
	}
}

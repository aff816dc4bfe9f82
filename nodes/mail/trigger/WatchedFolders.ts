import { type MailError, toMailError } from '../errors';
import type { Mailbox } from '../mailbox/mailbox';
import { accountKey } from '../net/account';
import { checkFolder, findOtherFolder } from './checkFolders';
import { EmailFinder } from './EmailFinder';
import { fetchMarks } from './fingerprint';
import type { FolderRow } from './ledger/format';
import type { Folder } from './ledger/Ledger';
import { migrateFolder, migrateStart } from './ledger/migrateFormat1';
import type { UidList } from './ledger/seenUids';
import { OldOrNew, type OpenFolder } from './OldOrNew';
import { isRefusal } from './reports';
import { hasKnownEmail, newestReceived, SAMPLE_SIZE, sampleUids } from './sampleUids';
import { flagged } from './Screening';
import { DAY_MS } from './triggerSettings';
import { WatcherPart } from './WatcherPart';

/** Older email from before the start is known by its arrival time alone. */
const MAX_FINGERPRINTED = 5000;
/** A first listing that comes this soon after publishing holds only email from before it. */
const PROMPT_START_MS = 30_000;
const SET_ASIDE_MS = 5 * 60_000;

/**
 * The folders that the settings name. Opening one makes sure that the UIDs in the ledger still mean
 * what they meant, and the first time it sets apart the email from before the start.
 */
export class WatchedFolders extends WatcherPart {
	/** By path, the main folder first. Empty until the first connection. */
	readonly watched = new Map<string, Folder>();
	readonly oldOrNew = new OldOrNew(this.context);
	readonly finder: EmailFinder = new EmailFinder(this.context, this);
	/** The server's path for the main folder. */
	mainPath = '';
	isFound = false;
	onWatch: (folder: Folder) => void = () => {};
	/** Called once for each of the other folders that is missing or cannot be used. */
	onRefusal: (error: MailError) => void = () => {};
	/** The other folders that the settings name and that cannot be watched for now. */
	refused: Array<{ path: string; error: string }> = [];
	private readonly aside = new Map<string, { until: number; error: string }>();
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
	}

	async find(mainPath = this.mainPath): Promise<void> {
		this.mainPath = mainPath;
		const found = new Map([[mainPath, this.settings.folder]]);
		const missing: string[] = [];
		for (const typed of this.settings.otherFolders) {
			try {
				const paths = await findOtherFolder(this.session, this.settings, typed);
				for (const path of paths) if (!found.has(path)) found.set(path, typed);
			} catch (error) {
				if (!this.setAside(typed, error)) throw error;
				missing.push(typed);
			}
		}
		for (const path of this.watched.keys()) if (!found.has(path)) this.watched.delete(path);
		for (const [path, typed] of found) {
			if (this.watched.has(path) || (this.aside.get(path)?.until ?? 0) > this.clock.now()) continue;
			await this.watch(path, typed).catch((error: unknown) => {
				if (!this.setAside(path, error)) throw error;
			});
		}
		this.refused = [...missing, ...found.keys()]
			.filter((path) => !this.watched.has(path))
			.map((path) => ({ path, error: this.aside.get(path)!.error }));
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
			const emails = [...ledger.emails].filter((one) => one.folderId === id && one.key && one.id);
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
		return rows.some(({ server }) => server === this.server);
	}

	pathOf(folderId: string): string | undefined {
		const path = this.ledger.folders.get(folderId)?.row.path;
		return path !== undefined && this.watched.has(path) ? path : undefined;
	}

	/** Emails can be displaced by this, so choose those to work on afterwards. */
	async open(path: string): Promise<OpenFolder> {
		try {
			const mailbox = await this.select(path);
			const folder = this.watched.get(path) as Folder;
			await this.verify(mailbox, folder);
			return { mailbox, folder };
		} catch (error) {
			this.setAside(path, error);
			throw error;
		}
	}

	async openIfWatched(folderId: string): Promise<OpenFolder | undefined> {
		const path = this.pathOf(folderId);
		return path === undefined ? undefined : await this.open(path);
	}

	private get server(): string {
		const { host, port } = this.session.account;
		return `${host.toLowerCase()}:${port}`;
	}

	/** One of the other folders that the server refuses must not stop the rest. Tells if that is the case. */
	private setAside(path: string, error: unknown): boolean {
		if (!isRefusal(error) || path === this.mainPath) return false;
		if (!this.aside.has(path)) this.onRefusal(error);
		this.aside.set(path, { until: this.clock.now() + SET_ASIDE_MS, error: error.message });
		this.watched.delete(path);
		return true;
	}

	private async watch(path: string, typed: string): Promise<void> {
		const { ledger } = this;
		let folder = ledger.folders.get(ledger.folderId(path));
		if (!folder) {
			folder = await this.start(await this.select(path), typed);
			this.verifiedOver.set(path, this.session.link);
		}
		this.watched.set(path, folder);
		await ledger.rows.save();
		this.onWatch(folder);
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

	private async start(mailbox: Mailbox, typed: string): Promise<Folder> {
		const { ledger, settings } = this;
		const { startFrom, flag } = settings;
		const now = this.clock.now();
		const publishedAt = ledger.starts[this.startName(typed)];
		const start = this.oldOrNew.cutOffFrom(publishedAt);
		const row: FolderRow = {
			path: mailbox.place.folder,
			server: this.server,
			uidValidity: mailbox.place.uidValidity,
			numbering: 0,
			cursor: 0,
			unseen: [],
			start,
			cutOff: start,
		};
		const migrated = !flag && (await migrateFolder(ledger, mailbox, row, now));
		if (migrated) {
			await this.verify(mailbox, migrated);
			return migrated;
		}
		const isPrompt =
			this.isFirstTry && this.firstPublished.includes(typed) && now - publishedAt < PROMPT_START_MS;
		// The arrival time says nothing about when a flag was set.
		if (startFrom !== 'now' || !(isPrompt || flag)) {
			const byDate = start > 0 && { relisting: { until: 0 }, hasUnknownOld: true };
			return ledger.addFolder({ ...row, ...byDate });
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
		for (const uid of folder.seen.admit(old, now)) {
			const email = { folderId: folder.id, uid, state: 'finished', attempts: 0 } as const;
			ledger.finish({ ...email, ...marks.get(uid) }, 'old');
		}
		return folder;
	}

	private async verify(mailbox: Mailbox, folder: Folder): Promise<void> {
		const { ledger, oldOrNew } = this;
		const { row } = folder;
		const { uidValidity } = mailbox.place;
		const isRenumbered = uidValidity !== row.uidValidity;
		if (!isRenumbered && this.isVerified(row.path)) return;
		const uidsAre = isRenumbered ? undefined : await this.sample(mailbox, folder);
		const isRestored = uidsAre === 'reused';
		const keptUids = !isRenumbered && !isRestored;
		if (!keptUids) {
			this.ports.log('warn', `The server has given the emails in ${row.path} other UIDs`);
			ledger.renumber(folder, { uidValidity, restore: isRestored ? row.numbering + 1 : undefined });
			oldOrNew.noteRenumbering(folder);
		}
		if (this.server !== row.server) {
			if (uidsAre !== 'intact') {
				oldOrNew.noteOtherServer(folder, this.newSince(folder, keptUids));
				if (ledger.protocol === 'pop3') ledger.displaceAll(folder);
			}
			ledger.updateFolder(folder, { server: this.server });
		}
		this.verifiedOver.set(row.path, this.session.link);
		await ledger.rows.save();
	}

	/**
	 * Another host may have the same mailbox or another one. Either way, what the trigger has not seen
	 * is new only if it came after the trigger last caught up.
	 */
	private newSince(folder: Folder, keptUids: boolean): number {
		const { start, caughtUpAt = start } = folder.row;
		const now = this.clock.now();
		if (this.settings.flag) return keptUids ? 0 : now;
		if (!keptUids) return this.context.personIsPublishing ? now : caughtUpAt;
		// The server's clock may be behind ours, so its own time of the last email counts too.
		const newest = this.ledger.protocol === 'imap' ? newestReceived(folder, this.ledger) : 0;
		return newest > start - DAY_MS ? Math.min(caughtUpAt, newest) : caughtUpAt;
	}

	/** POP3 connects for each check, and one that finds no news and has no work needs no sample. */
	private async sample(mailbox: Mailbox, folder: Folder): ReturnType<typeof sampleUids> {
		const { ledger } = this;
		if (!mailbox.traits.ascendingUids) {
			const listed = await mailbox.search();
			const before = this.lastListing;
			this.lastListing = `${listed.length} ${listed.at(-1)}`;
			if (before === this.lastListing && ledger.isAtRest) return undefined;
			if (listed.length === 0 || mailbox.traits.dropsRetrieved) return undefined;
			const missing = (folder.seen as UidList).missingIfAll(listed);
			if (missing && (await hasKnownEmail(mailbox, listed.slice(0, missing), ledger)))
				return 'reused';
			// The server may have hidden its email until now, or changed its UIDs with no email to show it by.
			const isFirst = missing === 0 && ledger.finished.size === 0;
			if (missing || isFirst) this.oldOrNew.suspectRelisting(folder);
		}
		return await sampleUids(mailbox, folder, ledger, folder.row.server === this.server);
	}

	private startName(typed: string): string {
		return JSON.stringify([typed, this.settings.flag ?? '']);
	}
}

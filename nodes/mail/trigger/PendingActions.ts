import { backOff } from '../backOff';
import type { MailError } from '../errors';
import { type Mailbox, type MailAction, type Relocation, removesMail } from '../mailbox/mailbox';
import { findIn, stillListed, uidsOf } from './EmailFinder';
import { type Email, isInErrorFolder } from './ledger/Ledger';
import { actionRefused, isRefusal } from './reports';
import { actionsOf, DAY_MS } from './triggerSettings';
import type { WatchedFolders } from './WatchedFolders';
import { type WatcherContext, WatcherPart } from './WatcherPart';

/** After this many, the email stays as it is, so that it does not keep its row for ever. */
const MAX_REFUSALS = 3;
/** Actions come before new email, so one that breaks the link this often is put off. */
const MAX_BREAKS = 3;
const FIRST_POSTPONEMENT_MS = 60_000;
const LONGEST_POSTPONEMENT_MS = 60 * 60_000;
/** How long a displaced email has to turn up: before its retry, for After Success, and at all. */
const DISPLACED_FOR_MS = { retry: 5 * 60_000, action: 60 * 60_000, row: 7 * DAY_MS };

interface Task {
	/** `uncommitted`: asked of a POP3 session, which does it when it closes. */
	state: 'due' | 'uncommitted' | 'deferred';
	/** A deferred task is due again at the first check after this time. */
	notBefore: number;
	refusals: number;
}

/** Marks, moves and deletes emails on the server, after the ledger holds that this is to be done. */
export class PendingActions extends WatcherPart {
	private readonly actions = actionsOf(this.settings);
	private readonly tasks = new Map<Email, Task>();
	private breaks = 0;
	private tellsNewUids = false;

	constructor(
		context: WatcherContext,
		private readonly folders: WatchedFolders,
	) {
		super(context);
	}

	get isDue(): boolean {
		for (const { state } of this.tasks.values()) if (state === 'due') return true;
		return false;
	}

	noteUpdate(email: Email): void {
		const { action, state, displacedAt, folderId } = email;
		// A finished email that is displaced waits for a check to find it in a watched folder.
		const hasTask = isInErrorFolder(email)
			? state !== 'givenUp'
			: (state === 'givenUp' && action) || (state === 'finished' && !displacedAt);
		const isOpen = hasTask && this.ledger.emails.has(email);
		if (!isOpen || !this.folders.pathOf(folderId)) this.tasks.delete(email);
		else this.tasks.set(email, { state: 'due', notBefore: 0, refusals: 0 });
	}

	retryDeferred(): void {
		const now = this.clock.now();
		for (const task of this.tasks.values()) {
			if (task.state === 'deferred' && task.notBefore <= now) task.state = 'due';
		}
	}

	sessionLost(): void {
		for (const task of this.tasks.values()) if (task.state === 'uncommitted') task.state = 'due';
	}

	/** Does the first task that is due, and all that the same command can do. Tells if email came back. */
	async applyNext(): Promise<boolean> {
		const [first] = this.inState('due');
		const { folderId, action, parked, displacedAt } = first;
		const path = this.folders.pathOf(folderId);
		if (path === undefined) return !this.tasks.delete(first);
		const moved = this.inState('due').find((email) => email.origin && email.action);
		if (moved) return await this.preferOrigin(moved).then(() => false);
		const movesBack = isInErrorFolder(first);
		const mailbox = displacedAt ? undefined : (await this.folders.open(path)).mailbox;
		const isAlike = (email: Email): boolean =>
			email.folderId === folderId &&
			(movesBack
				? email.parked?.folder === parked?.folder
				: email.action === action && !email.displacedAt);
		const emails = displacedAt && !movesBack ? [first] : this.inState('due').filter(isAlike);
		await Promise.all([this.ledger.rows.save(), this.session.confirmAccount()]);
		try {
			if (mailbox) await this.apply(mailbox, emails, action && this.actions.get(action));
			else if (movesBack) await this.moveBack(emails, path);
			else await this.followGivenUp(first);
		} catch (error) {
			if (!isRefusal(error)) {
				this.noteBreak(emails);
				throw error;
			}
			this.noteRefusal(emails, error);
		}
		return movesBack;
	}

	/** Closes the session, and tells whether that removed email from the server. */
	async commit(mailbox: Mailbox): Promise<boolean> {
		const emails = this.inState('uncommitted');
		try {
			await mailbox.close();
		} catch (error) {
			if (emails.length === 0 || !isRefusal(error)) throw error;
			this.noteRefusal(emails, error);
			return false;
		}
		for (const email of emails) {
			this.ledger.folders.get(email.folderId)?.seen.noteDeleted?.(email.uid);
			this.ledger.finish(email);
		}
		return emails.length > 0;
	}

	/** Drops the rows of given-up and displaced emails that are no longer on the server. */
	async sweep(): Promise<void> {
		const { ledger, folders } = this;
		const resting = [...ledger.emails].filter((email) => !this.tasks.has(email));
		for (const [path, folder] of folders.watched) {
			const own = resting.filter(({ folderId }) => folderId === folder.id);
			const isKept = ({ state, displacedAt }: Email): boolean =>
				state === 'givenUp' && !displacedAt;
			if (own.some(isKept)) {
				const { mailbox } = await folders.open(path);
				const kept = own.filter(isKept);
				const listed = await stillListed(mailbox, uidsOf(kept));
				for (const email of kept.filter((one) => isKept(one) && !listed.has(one.uid))) {
					// POP3 servers in trouble list too little, so there the row stays for a while.
					if (mailbox.traits.ascendingUids) ledger.finish(email);
					else ledger.displace(email);
				}
			}
			for (const email of own) this.expire(email);
		}
		const parked = resting.filter((email) => email.parked && folders.pathOf(email.folderId));
		for (const folder of new Set(parked.map((email) => email.parked?.folder))) {
			const emails = parked.filter((email) => email.parked?.folder === folder);
			// An Error Folder that is gone must not stop the trigger. Handing back then reports it.
			await this.findParked(emails).catch((error: unknown) => {
				if (!isRefusal(error)) throw error;
			});
		}
	}

	private expire(email: Email): void {
		const { state, id, parked, batch, displacedAt = Infinity } = email;
		const goneMs = this.clock.now() - displacedAt;
		if (parked || batch) return;
		const isOwedRetry = this.ledger.protocol === 'pop3' && state === 'pending' && id;
		if (isOwedRetry && goneMs > DISPLACED_FOR_MS.retry) this.folders.finder.giveUp(email);
		else if (state === 'finished' && goneMs > DISPLACED_FOR_MS.action) this.ledger.finish(email);
		else if (goneMs > DISPLACED_FOR_MS.row) this.ledger.forget(email);
	}

	/** An email that seemed moved may only have been copied. The action is then for the original. */
	private async preferOrigin(email: Email): Promise<void> {
		const { folderId, uid } = email.origin!;
		const open = await this.folders.openIfWatched(folderId);
		const [entry] = (await open?.mailbox.describe([uid])) ?? [];
		if (entry && !entry.flags.includes('\\Deleted')) this.ledger.returnToOrigin(email);
		else this.ledger.update(email, { origin: undefined });
	}

	private inState(state: Task['state']): Email[] {
		return [...this.tasks].filter(([, task]) => task.state === state).map(([email]) => email);
	}

	/** Without `action`, the settings have changed since, which does not apply to finished email. */
	private async apply(mailbox: Mailbox, emails: Email[], action?: MailAction): Promise<void> {
		if (emails.length === 0) return;
		const uids = uidsOf(emails);
		const before = emails.map((email) => this.tasks.get(email));
		// A server passes over a UID that is gone. That matters where the email can be followed.
		const follows = emails[0].state === 'givenUp' || this.folders.watched.size > 1;
		const removes = action !== undefined && removesMail(action);
		let present = follows && removes ? await stillListed(mailbox, uids) : undefined;
		const moved = action && (await mailbox.apply(action, uids));
		this.tellsNewUids ||= Boolean(moved?.uids.size);
		if (follows && !removes) present = await stillListed(mailbox, uids);
		if (follows && moved && this.tellsNewUids) present = new Set(moved.uids.keys());
		this.breaks = [...this.tasks.values()].some(({ notBefore }) => notBefore) ? this.breaks : 0;
		for (const [index, email] of emails.entries()) {
			const task = this.tasks.get(email);
			if (task && present && !present.has(uids[index])) {
				this.ledger.displace(email);
			} else if (action?.type === 'move' && action === this.actions.get('moveToErrorFolder')) {
				this.park(email, action.folder, email.uid, moved);
			} else if (task && action && mailbox.traits.snapshot) {
				task.state = 'uncommitted';
			} else if (task === before[index]) {
				this.done(email);
			}
		}
	}

	/** Notes where a given-up email has gone, and takes it to the Error Folder from there. */
	private async followGivenUp(email: Email): Promise<void> {
		const action = email.action && this.actions.get(email.action);
		const found = await this.folders.finder.find(email);
		if (email.state !== 'givenUp') return;
		if (!found || action?.type !== 'move') return this.done(email);
		const { mailbox, entry } = found;
		const path = await this.session.findFolder(action.folder);
		const isThere = mailbox.place.folder === path;
		const moved = isThere ? undefined : await mailbox.apply(action, [entry.uid]);
		this.park(email, path, entry.uid, moved);
	}

	private done(email: Email): void {
		if (email.state === 'finished') this.ledger.finish(email);
		else if (isInErrorFolder(email))
			this.ledger.update(email, { state: 'givenUp', action: undefined });
		else this.ledger.update(email, { action: undefined });
	}

	private park(email: Email, typed: string, uid: string, moved?: Relocation): void {
		const { folder = typed, uidValidity, uids } = moved ?? {};
		const parked = { folder, uidValidity, uid: uids?.get(uid) };
		const action = email.state === 'givenUp' ? undefined : email.action;
		this.ledger.update(email, { action, parked, displacedAt: this.clock.now() });
	}

	/** The emails go on from their rows once a check has found them in their folder. */
	private async moveBack(emails: Email[], path: string): Promise<void> {
		const { mailbox, found } = await this.findParked(emails);
		const uids = found.map(({ parked }) => parked?.uid as string);
		if (uids.length > 0) await mailbox.apply({ type: 'move', folder: path }, uids);
		const displacedAt = this.clock.now();
		for (const email of found) this.ledger.update(email, { parked: undefined, displacedAt });
	}

	/** Opens the folder in which the emails are parked, and forgets those that have left it. */
	private async findParked(emails: Email[]): Promise<{ mailbox: Mailbox; found: Email[] }> {
		const mailbox = await this.session.mailbox(emails[0].parked?.folder as string, 'write');
		const { folder, uidValidity } = mailbox.place;
		const lost = emails.filter(({ parked }) => !parked?.uid || parked.uidValidity !== uidValidity);
		for (const email of lost) {
			const uid = (await findIn(mailbox, email))?.uid;
			this.ledger.update(email, { parked: { ...email.parked, folder, uidValidity, uid } });
		}
		const uids = emails.flatMap(({ parked }) => parked?.uid ?? []);
		const listed = await stillListed(mailbox, uids);
		const isListed = ({ parked }: Email): boolean => listed.has(parked?.uid ?? '');
		for (const email of emails.filter((one) => !isListed(one))) {
			// One that is to come back may have been moved already, just before a crash.
			if (email.state === 'givenUp') this.ledger.forget(email);
			else this.ledger.update(email, { parked: undefined });
		}
		return { mailbox, found: emails.filter(isListed) };
	}

	private noteBreak(emails: Email[]): void {
		if (++this.breaks < MAX_BREAKS) return;
		const times = this.breaks - MAX_BREAKS + 1;
		const pauseMs = backOff(FIRST_POSTPONEMENT_MS, times, LONGEST_POSTPONEMENT_MS);
		const deferred = { state: 'deferred', notBefore: this.clock.now() + pauseMs };
		for (const email of emails) Object.assign(this.tasks.get(email) ?? {}, deferred);
	}

	private noteRefusal(emails: Email[], refusal: MailError): void {
		const firstTime = emails.filter((email) => this.tasks.get(email)?.refusals === 0);
		if (firstTime.length > 0) this.ports.report(actionRefused(uidsOf(firstTime), refusal));
		for (const email of emails) {
			const task = this.tasks.get(email);
			if (!task) continue;
			task.state = 'deferred';
			if (++task.refusals >= MAX_REFUSALS) this.done(email);
		}
	}
}

import { backOff } from '../backOff';
import { MailError } from '../errors';
import { type Mailbox, type Relocation, removesMail } from '../mailbox/mailbox';
import { findEmail, findIn } from './findEmail';
import type { PendingAction } from './ledger/format';
import { type Email, isInErrorFolder } from './ledger/Ledger';
import { stillListed, uidsOf } from './screening';
import { giveUpMissing, isRefusal } from './setbacks';
import { actionsOf, DAY_MS } from './triggerSettings';
import type { WatchedFolders } from './WatchedFolders';
import { type WatcherContext, WatcherPart } from './WatcherPart';

/** After this many, the email stays as it is, so that it does not keep its row for ever. */
const MAX_REFUSALS = 3;
/** Actions come before new email, so one that breaks the link this often is put off. */
const MAX_BREAKS = 3;
const UIDS_SHOWN = 20;
const FIRST_POSTPONEMENT_MS = 60_000;
const LONGEST_POSTPONEMENT_MS = 60 * 60_000;
/** How long a displaced email has to turn up: before its retry, for After Success, and at all. */
const DISPLACED_FOR_MS = { retry: 5 * 60_000, action: 60 * 60_000, row: 7 * DAY_MS };

function hasTask(email: Email): boolean {
	const { action, state, displacedAt } = email;
	if (isInErrorFolder(email)) return state !== 'givenUp';
	// A finished email that is displaced waits for a check to find it in a watched folder.
	return state === 'givenUp' ? action !== undefined : state === 'finished' && !displacedAt;
}

/** Marks, moves and deletes emails on the server, after the ledger holds that this is to be done. */
export class PendingActions extends WatcherPart {
	/** Asked of a POP3 session, which does it when it closes. */
	readonly uncommitted = new Set<Email>();
	private readonly actions = actionsOf(this.settings);
	private breaks = 0;
	private tellsNewUids = false;

	constructor(
		context: WatcherContext,
		private readonly folders: WatchedFolders,
	) {
		super(context);
	}

	get due(): Email[] {
		const isHeld = (email: Email): boolean =>
			this.uncommitted.has(email) || (email.deferral?.until ?? -1) >= this.folders.roundBeganAt;
		return this.folders.emailsWhere((email) => hasTask(email) && !isHeld(email));
	}

	/** Does the first task that is due, and all that the same command can do. */
	async applyNext(): Promise<void> {
		const [first] = this.due;
		const { folderId, action, parked, displacedAt } = first;
		const path = this.ledger.pathOf(first);
		const moved = this.due.find((email) => email.origin && email.action);
		if (moved) return await this.preferOrigin(moved);
		const movesBack = isInErrorFolder(first);
		const mailbox = displacedAt ? undefined : (await this.folders.open(path)).mailbox;
		const isAlike = (email: Email): boolean =>
			email.folderId === folderId &&
			(movesBack
				? email.parked?.folder === parked?.folder
				: email.action === action && !email.displacedAt);
		const emails = displacedAt && !movesBack ? [first] : this.due.filter(isAlike);
		await Promise.all([this.ledger.rows.save(), this.session.confirmAccount()]);
		try {
			if (mailbox) await this.apply(mailbox, emails, action);
			else if (movesBack) await this.moveBack(emails, path);
			else await this.followGivenUp(first);
		} catch (error) {
			if (!isRefusal(error)) {
				this.noteBreak(emails);
				throw error;
			}
			this.noteRefusal(emails, error);
		}
	}

	/** Closes the session, which over POP3 carries out the deletions. */
	async commit(mailbox: Mailbox): Promise<void> {
		const emails = [...this.uncommitted];
		this.uncommitted.clear();
		try {
			await mailbox.close();
		} catch (error) {
			if (emails.length === 0 || !isRefusal(error)) throw error;
			return this.noteRefusal(emails, error);
		}
		for (const email of emails) {
			this.ledger.folders.get(email.folderId)?.seen.see(email.uid, 'deleted');
			this.ledger.finish(email);
			// A server that lists only its oldest emails shows more once some are deleted.
			this.folders.isRoundDue = true;
		}
	}

	/** Drops the rows of given-up and displaced emails that are no longer on the server. */
	async sweep(): Promise<void> {
		const { ledger, folders } = this;
		const isKept = (email: Email): boolean => email.state === 'givenUp' && !hasTask(email);
		for (const [path, folder] of folders.watched) {
			if (!ledger.inFolder(folder).some(isKept)) continue;
			const { mailbox } = await folders.open(path);
			const kept = ledger.inFolder(folder).filter(isKept);
			const listed = await stillListed(mailbox, uidsOf(kept));
			for (const email of kept.filter((one) => isKept(one) && !listed.has(one.uid))) {
				// POP3 servers in trouble list too little, so there the row stays for a while.
				if (mailbox.traits.ascendingUids) ledger.finish(email);
				else ledger.displace(email);
			}
		}
		const resting = folders.emailsWhere((email) => !hasTask(email));
		for (const email of resting) this.expire(email);
		const parked = resting.filter((email) => email.parked);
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
		if (isOwedRetry && goneMs > DISPLACED_FOR_MS.retry) giveUpMissing(this.context, email);
		else if (state === 'finished' && goneMs > DISPLACED_FOR_MS.action) this.ledger.finish(email);
		else if (goneMs > DISPLACED_FOR_MS.row) this.ledger.forget(email);
	}

	/** An email that seemed moved may only have been copied. The action is then for the original. */
	private async preferOrigin(email: Email): Promise<void> {
		const { folderId, uid } = email.origin!;
		const path = this.folders.pathOf(folderId);
		const open = path ? await this.folders.open(path) : undefined;
		const [entry] = (await open?.mailbox.describe([uid])) ?? [];
		if (entry && !entry.flags.includes('\\Deleted')) this.ledger.returnToOrigin(email);
		else this.ledger.update(email, { origin: undefined });
	}

	private async apply(mailbox: Mailbox, emails: Email[], name?: PendingAction): Promise<void> {
		if (emails.length === 0) return;
		const { ledger } = this;
		// If the settings no longer have the action, the email stays: a change spares finished email.
		const action = name && this.actions.get(name);
		const uids = uidsOf(emails);
		// A server passes over a UID that is gone. That matters where the email can be followed.
		const follows = emails[0].state === 'givenUp' || this.folders.watched.size > 1;
		const removes = action !== undefined && removesMail(action);
		let present = follows && removes ? await stillListed(mailbox, uids) : undefined;
		const moved = action && (await mailbox.apply(action, uids));
		this.tellsNewUids ||= Boolean(moved?.uids.size);
		if (follows && !removes) present = await stillListed(mailbox, uids);
		if (follows && moved && this.tellsNewUids) present = new Set(moved.uids.keys());
		if (ledger.where(({ deferral }) => deferral).length === 0) this.breaks = 0;
		for (const email of emails) {
			// A person's Retry or a hand-back may have changed the email meanwhile.
			const isAsked = email.action === name;
			if (isAsked && present && !present.has(email.uid)) ledger.displace(email);
			else if (name === 'moveToErrorFolder' && action?.type === 'move')
				this.park(email, action.folder, email.uid, moved);
			else if (action && mailbox.traits.snapshot) this.uncommitted.add(email);
			else if (isAsked) this.done(email);
		}
	}

	/** Notes where a given-up email has gone, and takes it to the Error Folder from there. */
	private async followGivenUp(email: Email): Promise<void> {
		const action = email.action && this.actions.get(email.action);
		const found = await findEmail(this.folders, email);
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
		this.folders.isRoundDue = true;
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
		const until = this.clock.now() + pauseMs;
		for (const email of emails) email.deferral = { until, refusals: email.deferral?.refusals ?? 0 };
	}

	private noteRefusal(emails: Email[], refusal: MailError): void {
		const firstTime = emails.filter(({ deferral }) => !deferral?.refusals);
		for (const email of emails.filter(hasTask)) {
			const refusals = (email.deferral?.refusals ?? 0) + 1;
			email.deferral = { until: this.clock.now(), refusals };
			if (refusals >= MAX_REFUSALS) this.done(email);
		}
		if (firstTime.length === 0) return;
		const message = `The server refused to mark, move or delete ${firstTime.length} finished email(s): ${refusal.message}`;
		const advice = `They are not delivered again. ${refusal.advice}`;
		const details = { uids: uidsOf(firstTime).slice(0, UIDS_SHOWN) };
		const { response } = refusal;
		this.ports.report(new MailError('ACTION_REFUSED', message, { advice, response, details }));
	}
}

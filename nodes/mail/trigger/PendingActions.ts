import type { MailError } from '../errors';
import type { Mailbox, MailAction, Relocation } from '../mailbox/mailbox';
import { backOff, DAY_MS } from './clock';
import { fetchMarks } from './fingerprint';
import type { PendingAction } from './ledger/format';
import type { Email, Ledger } from './ledger/Ledger';
import type { TriggerPorts } from './ports';
import { actionRefused, isRefusal } from './reports';
import type { Session } from './Session';
import type { WatchedFolders } from './WatchedFolders';

/** After this many, the email stays as it is, so that it does not keep its row for ever. */
const MAX_REFUSALS = 3;
/** Actions come before new email, so one that breaks the link this often is put off. */
const MAX_BREAKS = 3;
const FIRST_POSTPONEMENT_MS = 60_000;
const LONGEST_POSTPONEMENT_MS = 60 * 60_000;

interface Task {
	/** `uncommitted`: asked of a POP3 session, which does it when it closes. */
	state: 'due' | 'uncommitted' | 'deferred';
	/** A deferred task is due again at the first check after this time. */
	notBefore: number;
	refusals: number;
}

/** Marks, moves and deletes emails on the server, after the ledger holds that this is to be done. */
export class PendingActions {
	private readonly tasks = new Map<Email, Task>();
	private breaks = 0;

	constructor(
		private readonly actions: Map<PendingAction, MailAction>,
		private readonly ledger: Ledger,
		private readonly folders: WatchedFolders,
		private readonly session: Session,
		private readonly ports: TriggerPorts,
	) {}

	get isDue(): boolean {
		for (const { state } of this.tasks.values()) if (state === 'due') return true;
		return false;
	}

	noteUpdate(email: Email): void {
		const { action, parked, state, displacedAt, folderId } = email;
		const hasTask = parked ? state !== 'givenUp' : state === 'finished' || action;
		const isOpen = hasTask && (parked || !displacedAt) && this.ledger.emails.has(email);
		if (!isOpen || !this.folders.pathOf(folderId)) this.tasks.delete(email);
		else this.tasks.set(email, { state: 'due', notBefore: 0, refusals: 0 });
	}

	retryDeferred(): void {
		const now = this.ports.clock.now();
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
		const { folderId, action, parked } = first;
		const path = this.folders.pathOf(folderId);
		if (path === undefined) return !this.tasks.delete(first);
		const moved = this.inState('due').find((email) => email.origin && email.action);
		if (moved) return await this.preferOrigin(moved).then(() => false);
		const mailbox = parked ? undefined : (await this.folders.open(path)).mailbox;
		const emails = this.inState('due').filter(
			(email) =>
				email.folderId === folderId &&
				email.parked?.folder === parked?.folder &&
				(parked || email.action === action),
		);
		await Promise.all([this.ledger.rows.save(), this.session.confirmAccount()]);
		try {
			if (mailbox) await this.apply(mailbox, emails, action && this.actions.get(action));
			else await this.moveBack(emails, path);
		} catch (error) {
			if (!isRefusal(error)) {
				this.noteBreak(emails);
				throw error;
			}
			this.noteRefusal(emails, error);
		}
		return parked !== undefined;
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
			this.ledger.folders.get(email.folderId)?.seen.noteDeleted(email.uid);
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
				const listed = await uidsAmong(
					mailbox,
					kept.map(({ uid }) => uid),
				);
				for (const email of kept.filter((one) => isKept(one) && !listed.has(one.uid))) {
					// POP3 servers in trouble list too little, so there the row stays for a while.
					if (mailbox.traits.ascendingUids) ledger.finish(email);
					else ledger.displace(email);
				}
			}
			const longAgo = this.ports.clock.now() - 7 * DAY_MS;
			for (const email of own) {
				const isLost = (email.displacedAt ?? Infinity) < longAgo && !email.parked && !email.batch;
				if (isLost) ledger.forget(email);
			}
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

	/** An email that seemed moved may only have been copied. The action is then for the original. */
	private async preferOrigin(email: Email): Promise<void> {
		const { folderId, uid } = email.origin as NonNullable<Email['origin']>;
		const path = this.folders.pathOf(folderId);
		const open = path === undefined ? undefined : await this.folders.open(path);
		const [entry] = (await open?.mailbox.describe([uid])) ?? [];
		if (entry && !entry.flags.includes('\\Deleted')) this.ledger.returnToOrigin(email);
		else this.ledger.update(email, { origin: undefined });
	}

	private inState(state: Task['state']): Email[] {
		return [...this.tasks].filter(([, task]) => task.state === state).map(([email]) => email);
	}

	/** Without `action`, the settings have changed since, which does not apply to finished email. */
	private async apply(mailbox: Mailbox, emails: Email[], action?: MailAction): Promise<void> {
		const uids = emails.map(({ uid }) => uid);
		const before = emails.map((email) => this.tasks.get(email));
		const moved = action && uids.length > 0 ? await mailbox.apply(action, uids) : undefined;
		this.breaks = [...this.tasks.values()].some(({ notBefore }) => notBefore) ? this.breaks : 0;
		for (const [index, email] of emails.entries()) {
			const task = this.tasks.get(email);
			if (action?.type === 'move' && action === this.actions.get('moveToErrorFolder')) {
				this.park(email, action.folder, moved);
			} else if (task && action && mailbox.traits.snapshot) {
				task.state = 'uncommitted';
			} else if (task === before[index]) {
				this.done(email);
			}
		}
	}

	private done(email: Email): void {
		if (email.state === 'finished') this.ledger.finish(email);
		else if (email.parked) this.ledger.update(email, { state: 'givenUp', action: undefined });
		else this.ledger.update(email, { action: undefined });
	}

	private park(email: Email, typed: string, moved?: Relocation): void {
		const parked = {
			folder: moved?.folder ?? typed,
			uidValidity: moved?.uidValidity,
			uid: moved?.uids.get(email.uid),
		};
		const action = email.state === 'givenUp' ? undefined : email.action;
		this.ledger.update(email, { action, parked, displacedAt: this.ports.clock.now() });
	}

	/** The emails go on from their rows once a check has found them in their folder. */
	private async moveBack(emails: Email[], path: string): Promise<void> {
		const { mailbox, found } = await this.findParked(emails);
		const uids = found.map(({ parked }) => parked?.uid as string);
		if (uids.length > 0) await mailbox.apply({ type: 'move', folder: path }, uids);
		const displacedAt = this.ports.clock.now();
		for (const email of found) this.ledger.update(email, { parked: undefined, displacedAt });
	}

	/** Opens the emails' Error Folder, and forgets those that a person has taken out of it. */
	private async findParked(emails: Email[]): Promise<{ mailbox: Mailbox; found: Email[] }> {
		const mailbox = await this.session.select(emails[0].parked?.folder as string);
		const { folder, uidValidity } = mailbox.place;
		const lost = emails.filter(({ parked }) => !parked?.uid || parked.uidValidity !== uidValidity);
		if (lost.length > 0) {
			const sizes = new Set(lost.map(({ size }) => size));
			const entries = await mailbox.describe(await mailbox.search());
			const marks = await fetchMarks(
				mailbox,
				entries.filter(({ size }) => sizes.has(size)),
			);
			const uidOf = new Map([...marks].map(([uid, { fingerprint }]) => [fingerprint, uid]));
			for (const email of lost) {
				const uid = uidOf.get(email.fingerprint ?? '');
				this.ledger.update(email, { parked: { folder, uidValidity, uid } });
			}
		}
		const listed = await uidsAmong(
			mailbox,
			emails.flatMap(({ parked }) => parked?.uid ?? []),
		);
		const found = emails.filter(({ parked }) => listed.has(parked?.uid ?? ''));
		for (const email of emails) {
			if (listed.has(email.parked?.uid ?? '')) continue;
			// One that is to come back may have been moved already, just before a crash.
			if (email.state === 'givenUp') this.ledger.forget(email);
			else this.ledger.update(email, { parked: undefined });
		}
		return { mailbox, found };
	}

	private noteBreak(emails: Email[]): void {
		if (++this.breaks < MAX_BREAKS) return;
		const times = this.breaks - MAX_BREAKS + 1;
		const notBefore =
			this.ports.clock.now() + backOff(FIRST_POSTPONEMENT_MS, times, LONGEST_POSTPONEMENT_MS);
		for (const email of emails)
			Object.assign(this.tasks.get(email) ?? {}, { state: 'deferred', notBefore });
	}

	private noteRefusal(emails: Email[], refusal: MailError): void {
		const firstTime = emails.filter((email) => this.tasks.get(email)?.refusals === 0);
		if (firstTime.length > 0)
			this.ports.report(
				actionRefused(
					firstTime.map(({ uid }) => uid),
					refusal,
				),
			);
		for (const email of emails) {
			const task = this.tasks.get(email);
			if (!task) continue;
			task.state = 'deferred';
			if (++task.refusals >= MAX_REFUSALS) this.done(email);
		}
	}
}

async function uidsAmong(mailbox: Mailbox, uids: string[]): Promise<Set<string>> {
	return new Set((await mailbox.describe(uids)).map(({ uid }) => uid));
}

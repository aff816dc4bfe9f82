import { digest } from '../../digest';
import { DIGEST_LENGTH, type FolderRow, type SeenMark } from './format';
import type { PagedMap } from './PagedMap';

/** A server in trouble can list too little for days, and forgotten email would be delivered again. */
const FORGET_AFTER_MS = 7 * 24 * 60 * 60_000;

/** Which UIDs of a folder have been seen: their email is finished, or has a row of its own. */
export interface SeenUids {
	/** If set, `admit` needs only the UIDs above it. */
	readonly afterUid?: number;
	/** Returns the listed UIDs that are neither seen nor were returned before, in the same order. */
	admit(listed: string[], now: number): string[];
	/** Has the next `admit` return all that are not seen yet. */
	unadmit(): void;
	/** Marks a UID that `admit` has returned. */
	see(uid: string, mark?: 'old'): void;
	/** The UID does not name an email to deliver. If it is listed again, it is admitted again. */
	release(uid: string): void;
	/** The server has confirmed that it deleted the email. */
	noteDeleted?(uid: string): void;
	/** The form in which the ledger stores a UID. */
	nameOf(uid: string): string;
}

/** For UIDs that grow with arrival. An email that stays unfinished does not hold the cursor back. */
export class UidCursor implements SeenUids {
	afterUid: number;
	/** Admitted and above the cursor, from `next` on. */
	private ahead: number[] = [];
	private next = 0;
	private returnsAll = true;

	constructor(
		private readonly row: FolderRow,
		private readonly changed: () => void,
	) {
		this.afterUid = row.cursor;
	}

	admit(listed: string[]): string[] {
		const arrived = listed.map(Number).filter((uid) => uid > this.afterUid);
		this.afterUid = arrived.at(-1) ?? this.afterUid;
		[this.ahead, this.next] = [this.ahead.slice(this.next).concat(arrived), 0];
		const uids = this.returnsAll ? this.row.unseen.concat(this.ahead) : arrived;
		this.returnsAll = false;
		return uids.map(String);
	}

	unadmit(): void {
		this.returnsAll = true;
	}

	see(uid: string): void {
		const { row, ahead } = this;
		while (ahead[this.next] <= Number(uid)) row.unseen.push((row.cursor = ahead[this.next++]));
		const index = row.unseen.lastIndexOf(Number(uid));
		if (index === -1) return;
		row.unseen.splice(index, 1);
		this.changed();
	}

	/** Such a UID never comes back. */
	release(uid: string): void {
		this.see(uid);
	}

	nameOf(uid: string): string {
		return uid;
	}
}

/** For POP3, and for flagged email, where any UID can turn up at any time. */
export class UidList implements SeenUids {
	/** The last listing, with each UID's digest, which is costly to compute for a large mailbox. */
	private listed?: Map<string, string>;
	private readonly admitted = new Set<string>();

	constructor(
		private readonly marks: PagedMap<SeenMark>,
		/** IMAP's UIDs are short numbers, and are stored as they are. Others are stored as digests. */
		private readonly areNumbers: boolean,
	) {}

	admit(uids: string[], now: number): string[] {
		const { marks, admitted } = this;
		const listed = new Map(uids.map((uid) => [uid, this.nameOf(uid)]));
		// A deleted email that is still listed was kept by the server. But where another UID has just
		// gone, it can be an identical copy that has taken over the deleted one's UID.
		const mayBeCopy =
			!this.listed ||
			[...this.listed].some(([uid, name]) => !listed.has(uid) && marks.get(name) !== 'deleted');
		const names = new Set(listed.values());
		for (const [name, mark] of marks) {
			const next = nextMark(mark, names.has(name), mayBeCopy, now);
			if (next === undefined) marks.delete(name);
			else if (next !== mark) marks.set(name, next);
		}
		this.listed = listed;
		const fresh = uids.filter((uid) => !admitted.has(uid) && !marks.get(this.nameOf(uid)));
		for (const uid of fresh) admitted.add(uid);
		return fresh;
	}

	unadmit(): void {
		this.admitted.clear();
	}

	see(uid: string, mark?: 'old'): void {
		if (this.admitted.delete(uid)) this.marks.set(this.nameOf(uid), mark ?? 'seen');
	}

	release(uid: string): void {
		this.admitted.delete(uid);
		this.marks.delete(this.nameOf(uid));
	}

	noteDeleted(uid: string): void {
		this.marks.set(this.nameOf(uid), 'deleted');
	}

	/** Marks a UID as old of which only a longer form of its digest is known. */
	importDigest(longDigest: string): void {
		const name = longDigest.slice(0, DIGEST_LENGTH);
		if (!this.marks.get(name)) this.marks.set(name, 'old');
	}

	/** The seen UIDs that are not among `uids`. Needs `areNumbers`. */
	absentFrom(uids: string[]): string[] {
		const listed = new Set(uids);
		return [...this.marks].map(([name]) => name).filter((uid) => !listed.has(uid));
	}

	/** How many seen emails should be listed, if `uids` has none of them. Else undefined. */
	missingIfAll(uids: string[]): number | undefined {
		if (uids.some((uid) => this.marks.get(this.nameOf(uid)))) return undefined;
		return [...this.marks].filter(([, mark]) => mark !== 'deleted').length;
	}

	clear(): void {
		for (const [name] of this.marks) this.marks.delete(name);
	}

	nameOf(uid: string): string {
		return this.listed?.get(uid) ?? (this.areNumbers ? uid : digest([uid], DIGEST_LENGTH));
	}
}

/** Undefined forgets the UID. What was there before the start is never forgotten. */
function nextMark(
	mark: SeenMark,
	isListed: boolean,
	mayBeCopy: boolean,
	now: number,
): SeenMark | undefined {
	if (mark === 'old') return mark;
	if (mark === 'deleted') return isListed && !mayBeCopy ? 'seen' : undefined;
	if (isListed) return 'seen';
	if (mark === 'seen') return now;
	return now - mark < FORGET_AFTER_MS ? mark : undefined;
}

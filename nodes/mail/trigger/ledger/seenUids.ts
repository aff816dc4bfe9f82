import { digest } from '../../digest';
import { DIGEST_LENGTH, type FolderRow, type SeenMark } from './format';
import type { PagedMap } from './PagedMap';

/** A server in trouble can list too little for days, and forgotten email would be delivered again. */
const FORGET_AFTER_MS = 7 * 24 * 60 * 60_000;

/**
 * Which UIDs of a folder have been seen: their email is finished, or has a row of its own.
 * `unseenAmong` takes in a listing. `release` is for a UID that names no email to deliver any more.
 */
export type SeenUids = UidCursor | UidList;

/** For UIDs that grow with arrival. An email that stays unfinished does not hold the cursor back. */
export class UidCursor {
	/** The listed UIDs above the cursor, highest first. */
	private ahead: number[] = [];

	constructor(
		private readonly row: FolderRow,
		private readonly changed: () => void,
	) {}

	unseenAmong(listed: string[]): string[] {
		const arrived = listed.map(Number).filter((uid) => uid > this.row.cursor);
		this.ahead = [...new Set(this.ahead.concat(arrived))].sort((a, b) => b - a);
		return this.row.unseen.concat(arrived).map(String);
	}

	see(uid: string): void {
		const { row, ahead } = this;
		while (ahead.at(-1)! <= Number(uid)) row.unseen.push((row.cursor = ahead.pop()!));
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
export class UidList {
	/** The last listing, with each UID's digest, which is costly to compute for a large mailbox. */
	private listed?: Map<string, string>;

	constructor(
		readonly marks: PagedMap<SeenMark>,
		/** IMAP's UIDs are short numbers, and are stored as they are. Others are stored as digests. */
		private readonly areNumbers: boolean,
	) {}

	unseenAmong(uids: string[], now: number): string[] {
		const { marks } = this;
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
		return uids.filter((uid) => !marks.has(this.nameOf(uid)));
	}

	see(uid: string, mark: SeenMark = 'seen'): void {
		const name = this.nameOf(uid);
		if (mark === 'deleted' || !this.marks.has(name)) this.marks.set(name, mark);
	}

	/** If it is listed again, it is new. */
	release(uid: string): void {
		this.marks.delete(this.nameOf(uid));
	}

	/** The seen UIDs that are not among `uids`. Needs `areNumbers`. */
	absentFrom(uids: string[]): string[] {
		const listed = new Set(uids);
		return [...this.marks.keys()].filter((uid) => !listed.has(uid));
	}

	/** How many seen emails should be listed, if `uids` has none of them. Else undefined. */
	missingIfAll(uids: string[]): number | undefined {
		if (uids.some((uid) => this.marks.get(this.nameOf(uid)))) return undefined;
		return [...this.marks].filter(([, mark]) => mark !== 'deleted').length;
	}

	/** The form in which the ledger stores a UID. */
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

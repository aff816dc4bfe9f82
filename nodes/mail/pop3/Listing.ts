import { setImmediate } from 'node:timers/promises';

import { protocolError } from './ReplyParser';

const LINES_BETWEEN_YIELDS = 10_000;
/** Joins a shared UIDL and the copy's number. RFC 1939 keeps this character out of UIDLs. */
const COPY_MARK = '×';

/** Calls `visit` with the message number and the rest of each line of a UIDL or LIST reply. */
export async function readListing(
	body: Buffer,
	visit: (number: number, value: string) => void,
): Promise<void> {
	let previous = 0;
	for (let start = 0, count = 1; start < body.length; count++) {
		const end = body.indexOf(0x0a, start) + 1 || body.length;
		const line = body.toString('latin1', start, end).trim();
		start = end;
		if (count % LINES_BETWEEN_YIELDS === 0) await setImmediate();
		if (line === '') continue;
		const match = /^(\d{1,9})[ \t]+(\S.*)$/s.exec(line);
		// A line passed over would hide a mail, and a number given twice would delete a wrong one.
		if (!match || Number(match[1]) <= previous)
			throw protocolError('sent a damaged list of emails');
		previous = Number(match[1]);
		visit(previous, match[2]);
	}
}

/**
 * The emails of one session, by uid. Copies that share a UIDL are named `U`, `U×2`, `U×3` in order
 * of arrival, so a new copy renames none. `uids` gives the last copy first, so that a caller who
 * deletes in that order removes the highest name first, which renames none either.
 */
export class Listing {
	private readonly numbers = new Map<string, number>();
	private readonly copyCounts = new Map<string, number>();
	private readonly uidls: string[] = [];

	get size(): number {
		return this.uidls.length;
	}

	add(number: number, uidl: string): void {
		const copy = this.numbers.has(uidl) ? (this.copyCounts.get(uidl) ?? 1) + 1 : 1;
		if (copy > 1) this.copyCounts.set(uidl, copy);
		this.numbers.set(nameOf(uidl, copy), number);
		this.uidls.push(uidl);
	}

	uids(): string[] {
		const left = new Map(this.copyCounts);
		return this.uidls.map((uidl) => {
			const copy = left.get(uidl);
			if (copy === undefined) return uidl;
			left.set(uidl, copy - 1);
			return nameOf(uidl, copy);
		});
	}

	has(uid: string): boolean {
		return this.numbers.has(uid);
	}

	/** The message number, which commands take, of a uid that is listed. */
	numberOf(uid: string): number {
		return this.numbers.get(uid)!;
	}

	/** How many mails have the same UIDL as this one, itself included. */
	copiesOf(uid: string): number {
		if (!this.numbers.has(uid)) return 0;
		return this.copyCounts.get(uid.split(COPY_MARK)[0]) ?? 1;
	}
}

function nameOf(uidl: string, copy: number): string {
	return copy === 1 ? uidl : `${uidl}${COPY_MARK}${copy}`;
}

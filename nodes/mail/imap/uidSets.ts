/** Leaves room for the rest of a command in a line of about 1,000 octets (RFC 2683, 3.2.1.5). */
const MAX_SET_LENGTH = 900;
const MAX_UID = 2 ** 32 - 1;

interface UidSet {
	/** As a command takes it, such as `1:5,9`. */
	text: string;
	uids: string[];
}

/** Only such a value may go into a command, since one such as `1:*` would name other email. */
export function isUid(value: string): boolean {
	return /^[1-9]\d*$/.test(value) && Number(value) <= MAX_UID;
}

/** Packs UIDs, ascending and each once, into as few commands as the server allows. */
export function uidSets(uids: string[], limit: number): UidSet[] {
	const sorted = Uint32Array.from(new Set(uids.filter(isUid)), Number).sort();
	const sets: UidSet[] = [];
	for (let next = 0; next < sorted.length;) {
		const first = next;
		const end = Math.min(sorted.length, first + limit);
		let text = '';
		while (next < end && text.length < MAX_SET_LENGTH) {
			const from = sorted[next++];
			while (next < end && sorted[next] === sorted[next - 1] + 1) next++;
			const to = sorted[next - 1];
			text += from === to ? `,${from}` : `,${from}:${to}`;
		}
		sets.push({ text: text.slice(1), uids: Array.from(sorted.subarray(first, next), String) });
	}
	return sets;
}

const CR = 0x0d;
const LF = 0x0a;
const DOT = 0x2e;
const LINE_WITH_DOT = Buffer.from('\r\n.');

/**
 * Collects the body of a multi-line reply (RFC 1939, 3). Only CRLF ends a line: a bare line feed
 * before a dot is the sender's data, and taking it for the end would cut the mail short.
 */
export class BodyReader {
	size = 0;
	complete = false;
	private readonly parts: Buffer[] = [];
	private atLineStart = true;

	/**
	 * Returns how many bytes it took. Of an incomplete body it leaves at most two, whose meaning
	 * depends on what follows. Overwrites `data`, so that a mail of many dots costs no more memory.
	 */
	read(data: Buffer): number {
		const nextDot = (start: number): number => {
			// Base64 has no dots, and one byte is found several times as fast as three.
			const anyDot = data.indexOf(DOT, start);
			const at = anyDot === -1 ? -1 : data.indexOf(LINE_WITH_DOT, Math.max(start, anyDot - 2));
			return at === -1 ? -1 : at + 2;
		};
		const endsLine = data.at(-2) === CR && data.at(-1) === LF;
		let end = data.at(-1) === CR ? data.length - 1 : data.length;
		let from = 0;
		let kept = 0;

		let dot = this.atLineStart && data[0] === DOT ? 0 : nextDot(0);
		for (; dot !== -1; dot = nextDot(dot + 1)) {
			if (data[dot + 1] === DOT) {
				data.copyWithin(kept, from, dot);
				kept += dot - from;
				from = dot + 1;
				continue;
			}
			this.complete = data[dot + 1] === CR && data[dot + 2] === LF;
			if (this.complete || dot + 1 === end) {
				end = dot;
				break;
			}
		}

		if (kept !== from) data.copyWithin(kept, from, end);
		kept += end - from;
		if (kept > 0) this.parts.push(data.subarray(0, kept));
		this.size += kept;
		this.atLineStart = endsLine || dot !== -1;
		return this.complete ? end + 3 : end;
	}

	bytes(): Buffer {
		return Buffer.concat(this.parts, this.size);
	}
}

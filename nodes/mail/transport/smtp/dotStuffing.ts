const DOT = Buffer.from('.');
const LINE_FEED = 0x0a;

/** Doubles each dot that starts a line (RFC 5321, 4.5.2), wherever the chunks are cut. */
export function* stuffDots(chunks: Buffer[]): Generator<Buffer> {
	let atLineStart = true;
	for (const chunk of chunks.filter(({ length }) => length > 0)) {
		if (atLineStart && chunk[0] === DOT[0]) yield DOT;
		let start = 0;
		for (let at = chunk.indexOf('\n.'); at !== -1; at = chunk.indexOf('\n.', start)) {
			yield chunk.subarray(start, at + 2);
			start = at + 1;
		}
		yield chunk.subarray(start);
		atLineStart = chunk.at(-1) === LINE_FEED;
	}
}

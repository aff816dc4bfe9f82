import type { CharsetReader } from '../../charset/CharsetReader';
import { decodeRawBytes, decodeWords } from './headerText';

/** Senders leave inner quotes bare, so only a quote that ends the parameter ends the value. */
const CLOSING_QUOTE = String.raw`"(?=[ \t]{0,9}(?:[;(]|$|\s[\w*-]{1,40} ?=))`;
const QUOTED = String.raw`"((?:\\.|[^])*?)(?:${CLOSING_QUOTE}|$)`;
/** A bare file name may hold spaces; after other values, a space stands for a missing semicolon. */
const BARE = String.raw`(?<=name[*\d]{0,6} ?= ?)[^;]*|[^;\s]*`;
const PARAMETER = new RegExp(
	String.raw`(?:^|[;\s])([\w*.-]{1,80})[ \t]{0,9}=\s*(?:${QUOTED}|(${BARE}))`,
	'gi',
);

/** The lower-case value before the parameters, such as `text/plain` or `attachment`. */
export function mainValue(header: string): string {
	return (/^[\s"']*([^\s;,("']*)/.exec(header)?.[1] ?? '').toLowerCase();
}

/** The parameters as written, by lower-case name. The first of two of a name counts. */
export function readParameters(header: string): Map<string, string> {
	const parameters = new Map<string, string>();
	for (const [, key, quoted, bare] of header.matchAll(PARAMETER)) {
		const name = key.toLowerCase();
		if (!parameters.has(name))
			parameters.set(name, quoted?.replace(/\\(["\\])/g, '$1') ?? bare.trimEnd());
	}
	return parameters;
}

/** A parameter for people to read: in RFC 2231 sections, in encoded words or in raw bytes. */
export function textParameter(header: string, name: string, charsets: CharsetReader): string {
	// Bytes become text first, as the second byte of a Shift_JIS character can be a backslash.
	const parameters = readParameters(decodeRawBytes(header, charsets));
	const text = joinSections(parameters, name, charsets) || (parameters.get(name) ?? '');
	return decodeWords(text, charsets);
}

/** RFC 2231 sections are joined as bytes, as a character may be cut between them. */
export function joinSections(
	parameters: Map<string, string>,
	name: string,
	charsets: CharsetReader,
): string {
	const sectionName = new RegExp(`^${name}(?=\\*)(?:\\*(\\d+))?(\\*)?$`);
	const sections = [...parameters]
		.flatMap(([key, value]) => {
			const match = sectionName.exec(key);
			return match ? [{ number: Number(match[1] ?? 0), isEncoded: Boolean(match[2]), value }] : [];
		})
		.sort((left, right) => left.number - right.number);
	if (!sections.some(({ isEncoded }) => isEncoded))
		return sections.map(({ value }) => value).join('');

	const prefix = sections[0].isEncoded ? /^([^']*)'[^']*'/.exec(sections[0].value) : null;
	sections[0].value = sections[0].value.slice(prefix?.[0].length);
	const escaped = sections.map(({ isEncoded, value }) =>
		isEncoded ? value : value.replaceAll('%', '%25'),
	);
	return charsets.read(unescapeBuffer(escaped.join('')), prefix?.[1]);
}

function unescapeBuffer(text: string): Buffer {
	const bytes = Buffer.from(text)
		.toString('latin1')
		.replace(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
	return Buffer.from(bytes, 'latin1');
}

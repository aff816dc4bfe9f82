import { hash } from 'node:crypto';
import { extname } from 'node:path';
import { DateTime } from 'luxon';

import { MailError } from '../../mail/errors';
import type { Provenance } from '../../mail/message';

/** What a file's path can be made of. */
export interface Filing extends Provenance {
	fileName: string;
	/** The Message-ID, or what stands in for it. */
	mailName: string;
}

/** Gives a file's path below the directory: its folders, and its name last. Each is harmless. */
export type FilePath = (filing: Filing) => string[];

const DEFAULT_PATTERN = '{messageId}/{fileName}';
const PLACEHOLDER = /\{([^{}]*)\}/g;
const UNKNOWN = 'unknown';

type Placeholder = (filing: Filing, timezone: string) => string | undefined;

const senderOf = ({ from }: Filing): string | undefined => from.at(0)?.address.toLowerCase();
const datePart =
	(format: string): Placeholder =>
	({ date }, zone) =>
		date ? DateTime.fromJSDate(date, { zone }).toFormat(format, { locale: 'en-US' }) : undefined;

const PLACEHOLDERS: Record<string, Placeholder> = {
	sender: senderOf,
	senderName: (filing) => filing.from.at(0)?.name || senderOf(filing),
	domain: (filing) => /@([^@]*)$/.exec(senderOf(filing) ?? '')?.[1],
	date: datePart('yyyy-MM-dd'),
	year: datePart('yyyy'),
	month: datePart('MM'),
	day: datePart('dd'),
	subject: ({ subject }) => subject,
	messageId: ({ mailName }) => mailName,
	fileName: ({ fileName }) => fileName,
	name: ({ fileName }) => splitExtension(fileName)[0],
	extension: ({ fileName }) => splitExtension(fileName)[1].slice(1),
};

const keyOf = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');
const BY_KEY = new Map(Object.entries(PLACEHOLDERS).map(([name, read]) => [keyOf(name), read]));

function badPattern(problem: string): MailError {
	const names = Object.keys(PLACEHOLDERS).map((name) => `{${name}}`);
	return new MailError('INVALID_SETTING', `'File Path' ${problem}`, {
		advice: `Type a path below 'Directory', such as {domain}/{year}-{month}/{fileName}. It can use ${names.join(', ')}.`,
	});
}

/** Reads the option File Path, and throws for a pattern that is mistyped or leaves the directory. */
export function readFilePath(typed: string, timezone: string): FilePath {
	const pattern = typed || DEFAULT_PATTERN;
	const segments = pattern
		.split(/[/\\]/)
		.map((segment) => segment.trim())
		.filter((segment) => segment !== '' && segment !== '.');
	if (segments.includes('..') || /^(~|[a-z]:)$/i.test(segments[0]))
		throw badPattern("leads out of 'Directory'");
	if (segments.some((segment) => /[{}]/.test(segment.replace(PLACEHOLDER, ''))))
		throw badPattern('has a brace without its partner, or two in a row');
	for (const [placeholder, name] of pattern.matchAll(PLACEHOLDER)) {
		if (!BY_KEY.has(keyOf(name))) throw badPattern(`uses ${placeholder}, which is not known`);
	}
	// A pattern that does not end in a whole file name lacks the extension, or is meant as a folder.
	const last = /[/\\]$/.test(pattern) ? '' : keyOf(segments.at(-1) ?? '');
	if (!/\{(filename|extension)\}|\}\.[a-z]{3,4}$|\{name\}.*\.\w+$/.test(last)) {
		segments.push(last.includes('{name}') ? `${segments.pop()}.{extension}` : '{fileName}');
	}

	return (filing) => segments.map((segment) => pathSegment(fill(segment, filing, timezone)));
}

function fill(segment: string, filing: Filing, timezone: string): string {
	const hasExtension = splitExtension(filing.fileName)[1] !== '';
	return (hasExtension ? segment : segment.replace(/\.\{\s*extension\s*\}$/i, '')).replace(
		PLACEHOLDER,
		(_, name: string) => BY_KEY.get(keyOf(name))?.(filing, timezone) || UNKNOWN,
	);
}

/** File systems allow 255 bytes. The rest is room for the number that a name clash adds. */
const MAX_NAME_BYTES = 240;
const MAX_EXTENSION_LENGTH = 16;

/** What Windows or Unix refuses, controls, and the marks that make a name read backwards. */
const RESTRICTED = /[<>:"/\\|?*\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]|[. ]$/gu;
/** Windows' devices, and the one name that n8n bars by default. */
const RESERVED = /^(?:(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)|\.git$)/i;

function splitExtension(name: string): [stem: string, extension: string] {
	const extension = extname(name);
	if (!extension || extension.length > MAX_EXTENSION_LENGTH) return [name, ''];
	return [name.slice(0, -extension.length), extension];
}

/** The hash keeps names apart that differ only in the part that is cut. */
function shorten(name: string): string {
	const [stem, extension] = splitExtension(name);
	const ending = `~${hash('sha256', name).slice(0, 12)}${extension}`;
	const room = new Uint8Array(MAX_NAME_BYTES - Buffer.byteLength(ending));
	return stem.slice(0, new TextEncoder().encodeInto(stem, room).read) + ending;
}

/** Makes text that a sender chose into one harmless name of a file or directory. */
export function pathSegment(text: string): string {
	const cleaned = text.replace(RESTRICTED, '_');
	const name = cleaned === '' || RESERVED.test(cleaned) ? `_${cleaned}` : cleaned;
	return Buffer.byteLength(name) > MAX_NAME_BYTES ? shorten(name) : name;
}

export function numberedName(name: string, number: number): string {
	const [stem, extension] = splitExtension(name);
	return number === 0 ? name : `${stem}_${number}${extension}`;
}

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';

import type { Message, ParseOptions } from '../../nodes/mail/message';
import { splitMbox } from '../../nodes/mail/parse/mailFile';

/** A field that is missing is not known, and is not compared. */
export interface Expected {
	options?: Partial<ParseOptions>;
	subject?: string;
	from?: string[];
	to?: string[];
	date?: string | null;
	text?: string;
	newText?: string;
	/** Exactly these files, in order. */
	fileNames?: string[];
	textIncludes?: string[];
	textLacks?: string[];
	newTextIncludes?: string[];
	attachments?: Array<{ fileName: string; sha256: string }>;
	bounce?: Array<{ recipient: string; action: string; status?: string }>;
}

export const fullOptions: ParseOptions = {
	encoding: 'auto',
	preferMessageEncoding: true,
	bodyType: 'text',
	detailed: true,
	unpackAttachedMessages: false,
};

/** An mbox is judged by its first email. */
export function readMail(path: string): Buffer {
	const bytes = readFileSync(path);
	return path.endsWith('.mbox') ? splitMbox(bytes)[0] : bytes;
}

export function readExpectations(folder: string): Array<[string, Expected]> {
	return Object.entries(JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8')));
}

const normalize = (text: string) => text.replace(/\s+/g, ' ').trim();

/** One line for each way in which the message differs from what is expected. */
export function findMisses(message: Message, expected: Expected): string[] {
	const misses: string[] = [];
	const compare = (field: string, actual: unknown, wanted: unknown) => {
		if (wanted === undefined || isDeepStrictEqual(actual, wanted)) return;
		misses.push(`${field}: got ${JSON.stringify(actual)}, expected ${JSON.stringify(wanted)}`);
	};
	const addresses = (field: 'from' | 'to') =>
		message.addresses[field].map(({ address }) => address.toLowerCase()).filter(Boolean);

	compare('unreadable', message.unreadable, '');
	compare('subject', normalize(message.subject), expected.subject && normalize(expected.subject));
	compare('from', addresses('from').join(), expected.from?.join());
	compare('to', addresses('to').join(), expected.to?.join());
	compare('date', message.date?.toISOString() ?? null, expected.date);
	compare(
		'bounce',
		message.detail?.bounce?.recipients
			.map(({ recipient, action, status }, index) =>
				[recipient, action, expected.bounce?.[index]?.status && status].join(' '),
			)
			.join(),
		expected.bounce
			?.map(({ recipient, action, status }) => [recipient, action, status].join(' '))
			.join(),
	);

	const text = normalize(message.detail?.text ?? '');
	compare('text', text, expected.text && normalize(expected.text));
	compare(
		'newText',
		normalize(message.detail?.newText ?? ''),
		expected.newText && normalize(expected.newText),
	);
	compare(
		'fileNames',
		message.files.map(({ fileName }) => fileName).join('|'),
		expected.fileNames?.join('|'),
	);
	for (const snippet of expected.textIncludes ?? []) {
		if (!text.includes(normalize(snippet))) misses.push(`text lacks ${JSON.stringify(snippet)}`);
	}
	for (const snippet of expected.textLacks ?? []) {
		if (text.includes(normalize(snippet))) misses.push(`text has ${JSON.stringify(snippet)}`);
	}
	for (const snippet of expected.newTextIncludes ?? []) {
		if (!normalize(message.detail?.newText ?? '').includes(normalize(snippet)))
			misses.push(`newText lacks ${JSON.stringify(snippet)}`);
	}
	for (const file of expected.attachments ?? []) {
		if (!hasFile(message, file, expected)) {
			misses.push(
				`no file ${file.fileName} among: ${message.files.map(({ fileName }) => fileName)}`,
			);
		}
	}
	return misses;
}

function hasFile(
	{ files }: Message,
	wanted: { fileName: string; sha256: string },
	expected: Expected,
) {
	const isFound = files.some(
		({ fileName, sha256 }) =>
			sha256 === wanted.sha256 &&
			(wanted.fileName.includes('/') || normalize(fileName) === normalize(wanted.fileName)),
	);
	if (isFound || wanted.fileName.toLowerCase() !== 'winmail.dat') return isFound;
	// Its contents may stand in its place: files that are not listed themselves.
	const listed = new Set(expected.attachments?.map(({ sha256 }) => sha256));
	return files.some(
		({ fileName, sha256 = '' }) => fileName !== wanted.fileName && !listed.has(sha256),
	);
}

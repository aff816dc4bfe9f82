import libmime from 'libmime';

import type { Connection } from './Connection';
import { headerBlock, type StoredMail } from './Folder';
import { type Argument, inSet } from './syntax';

type Test = (mail: StoredMail) => boolean;

const FLAG_KEY = /^(UN)?(SEEN|ANSWERED|FLAGGED|DELETED|DRAFT)$/;

export function headerValues(mail: StoredMail, name: string): string[] {
	const values = libmime.decodeHeaders(headerBlock(mail).toString())[name.toLowerCase()] ?? [];
	return values.map((value: string) => libmime.decodeWords(value));
}

function hasFlag(flag: string): Test {
	return ({ flags }) => [...flags].some((one) => one.toLowerCase() === flag.toLowerCase());
}

function not(test: Test): Test {
	return (mail) => !test(mail);
}

/** Throws for a key that it does not know. */
export function compileSearch(client: Connection, keys: Argument[]): Test {
	const rest = keys[0] === 'CHARSET' ? keys.slice(2) : [...keys];
	const text = () => String(rest.shift());
	const words = (value: string) =>
		` ${value
			.toLowerCase()
			.replace(/[^\p{L}\d]+/gu, ' ')
			.trim()} `;
	const fold = client.server.options.wholeWordSearch
		? words
		: (value: string) => value.toLowerCase();
	const contains = (read: (mail: StoredMail) => string[]): Test => {
		const wanted = fold(text());
		return (mail) => read(mail).some((value) => fold(value).includes(wanted));
	};
	const inHeader = (name: string) => contains((mail) => headerValues(mail, name));
	const compare = (limit: number, holds: (mail: StoredMail, limit: number) => boolean): Test => {
		return (mail) => holds(mail, limit);
	};

	const keyTests: Record<string, () => Test> = {
		ALL: () => () => true,
		RECENT: () => (mail) =>
			client.recent.has(mail) && !client.server.capabilities.has('X-GM-EXT-1'),
		KEYWORD: () => hasFlag(text()),
		UNKEYWORD: () => not(hasFlag(text())),
		NOT: () => not(next()),
		OR() {
			const either = [next(), next()];
			return (mail) => either.some((test) => test(mail));
		},
		UID() {
			const holds = inSet(text(), client.view.at(-1)?.uid ?? 0);
			return ({ uid }) => holds(uid);
		},
		FROM: () => inHeader('from'),
		TO: () => inHeader('to'),
		CC: () => inHeader('cc'),
		SUBJECT: () => inHeader('subject'),
		// A test gives a mail its Gmail thread in a header of that name.
		'X-GM-THRID': () => inHeader('x-gm-thrid'),
		HEADER: () => inHeader(text()),
		BODY: () => contains((mail) => [mail.raw.toString('utf8', headerBlock(mail).length)]),
		'X-GM-RAW': () => contains(({ raw }) => [raw.toString()]),
		LARGER: () => compare(Number(text()), ({ raw }, size) => raw.length > size),
		SMALLER: () => compare(Number(text()), ({ raw }, size) => raw.length < size),
		SINCE: () => compare(Date.parse(`${text()} UTC`), ({ date }, day) => date.getTime() >= day),
		BEFORE: () => compare(Date.parse(`${text()} UTC`), ({ date }, day) => date.getTime() < day),
	};

	function next(): Test {
		const key = rest.shift()!;
		if (Array.isArray(key)) return compileSearch(client, key);
		const [, un, flag] = FLAG_KEY.exec(String(key)) ?? [];
		if (flag) return un ? not(hasFlag(`\\${flag}`)) : hasFlag(`\\${flag}`);
		return keyTests[String(key)]();
	}

	const tests: Test[] = [];
	while (rest.length > 0) tests.push(next());
	return (mail) => tests.every((test) => test(mail));
}

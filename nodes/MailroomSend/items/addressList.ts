import { domainToASCII } from 'node:url';

import { MailError } from '../../mail/errors';
import type { Address } from '../../mail/message';

const MAX_LIST_CHARACTERS = 1_000_000;
const MAX_ENTRY_CHARACTERS = 1000;
/** Up to the next separator that is outside quotes, comments and angle brackets. */
const ENTRY = /(?:"(?:[^"\\\r\n]|\\.){0,998}"|\([^()@\r\n]{0,998}\)|[^,;\r\n、，；])+/g;
const NAMED = /^("(?:[^"\\]|\\.)*"\s*|[^<>]*)<([^<>]*)>\s*/;
const COMMENTED = /^(\S+)\s*\(([^()@]*)\)$/;
const ATOM = "[\\p{L}\\p{M}\\p{N}!#$%&'*+/=?^_`{|}~-]+";
const ADDRESS = new RegExp(
	`^(${ATOM}(?:\\.${ATOM})*|"[ !#-;=?-[\\]-~]+")@([\\p{L}\\p{M}\\p{N}._-]+)$`,
	'u',
);
const DOMAIN = /^(?:localhost|(?:[a-z\d](?:[\w-]*[a-z\d])?\.)+[a-z][a-z\d-]*[a-z\d])$/;
/** Zero-width marks, which come along when an address is copied from a web page. */
const INVISIBLE = /[\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]/g;

/**
 * Reads addresses as people type them. Everything in the value must be accounted for, because a
 * lenient parser drops the recipients that it does not understand.
 */
export function readAddresses(value: unknown, label: string): Address[] {
	if (value === undefined || value === null) return [];
	if (Array.isArray(value)) return value.flatMap((entry) => readAddresses(entry, label));
	if (typeof value === 'object') {
		const { name = '', address, email } = value as Record<string, unknown>;
		const given = address ?? email;
		if (typeof given !== 'string') throw invalid(JSON.stringify(value), label);
		return [checkAddress({ name: String(name ?? ''), address: given }, label)];
	}
	const text = String(value);
	if (text.length > MAX_LIST_CHARACTERS) throw invalid(text, label);
	return (text.replace(INVISIBLE, '').match(ENTRY) ?? [])
		.flatMap((entry) => splitEntry(entry.trim(), label))
		.map((address) => checkAddress(address, label));
}

function splitEntry(entry: string, label: string): Address[] {
	const found: Address[] = [];
	let rest = entry;
	for (let named; (named = NAMED.exec(rest.slice(0, MAX_ENTRY_CHARACTERS)));) {
		const [whole, phrase, address] = named;
		const quoted = /^"(.*)"$/.exec(phrase.trim())?.[1].replace(/\\(.)/g, '$1');
		// In `a@example.com <b@example.com>`, the first may be meant as a recipient too.
		const hidesAddress =
			/\S@\S/.test(phrase) && !phrase.toLowerCase().includes(address.toLowerCase());
		if (quoted === undefined && hidesAddress) throw invalid(entry, label);
		found.push({ name: quoted ?? phrase.trim(), address });
		rest = rest.slice(whole.length).trimStart();
	}
	if (rest === '') return found;
	const commented = rest.length <= MAX_ENTRY_CHARACTERS && COMMENTED.exec(rest);
	if (commented) return [...found, { name: commented[2], address: commented[1] }];
	const words = rest.split(/\s+/);
	const bare = words.every((word) => word.includes('@')) ? words : [rest];
	return [...found, ...bare.map((address) => ({ name: '', address }))];
}

/** Gives the address as it goes on the wire, with its domain in ASCII. */
export function checkAddress({ name, address }: Address, label: string): Address {
	const typed = address
		.trim()
		.replace(/^(['"])([^"]*)\1$/, '$2')
		.replace(/^mailto:/i, '');
	const [, local, domain = ''] = (typed.length <= 254 && ADDRESS.exec(typed.normalize())) || [];
	const asciiDomain = domainToASCII(domain);
	if (!local || !DOMAIN.test(asciiDomain)) throw invalid(address, label);
	if (/[^\P{Cc}\t]/u.test(name)) throw invalid(`${name} <${address}>`, label);
	return { name, address: `${local}@${asciiDomain}` };
}

/** An account's user name, where that is an address. */
export function addressOfUser(user: string): Address | undefined {
	try {
		return checkAddress({ name: '', address: user }, 'User');
	} catch {
		return undefined;
	}
}

function invalid(text: string, label: string): MailError {
	const shown = JSON.stringify(text.slice(0, 100));
	return new MailError('INVALID_ADDRESS', `${shown} in '${label}' is not an email address`, {
		advice:
			'Write name@example.com or Name <name@example.com>, with commas between addresses. Put a name that holds a comma in double quotes.',
	});
}

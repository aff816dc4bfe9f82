import type { Address } from './message';

/** RFC 5322's specials, and the separators that people type between addresses. */
const NEEDS_QUOTES = /[()<>[\]:;@\\,."、，；]/;

/** `Name <address>`, which reads back as the same single address. */
export function formatAddress({ name, address }: Address): string {
	const phrase = NEEDS_QUOTES.test(name) ? `"${name.replace(/["\\]/g, '\\$&')}"` : name;
	return name && address ? `${phrase} <${address}>` : address || phrase;
}

import { domainToASCII } from 'node:url';

/** The form in which addresses are compared: lower case, with an international domain in ASCII. */
export function normalizeAddress(address: string): string {
	const lower = address.toLowerCase();
	if (/^[ -~]*$/.test(lower)) return lower;
	const start = lower.lastIndexOf('@') + 1;
	const domain = lower.slice(start);
	return lower.slice(0, start) + (domainToASCII(domain) || domain);
}

/** What follows the last `@`, normalized. */
export function domainOf(address: string): string {
	return normalizeAddress(address.slice(address.lastIndexOf('@') + 1));
}

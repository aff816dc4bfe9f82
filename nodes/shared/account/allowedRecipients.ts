import { domainOf, normalizeAddress } from '../../mail/address';
import { readList, readText } from '../parameters/readValue';
import { invalidCredential } from './credentialData';

/** A whole address, or only its `@domain`. */
const ENTRY = /^[^\s@<>"():*]*@[\p{L}\p{M}\p{N}_-]+(\.[\p{L}\p{M}\p{N}_-]+)*$/u;
/** Postfix and others pass `name%other.example@example.com` on to the other domain. */
const ROUTES_ON = /[%!]|@.*@/;

/** Undefined for an empty field, which allows anyone. */
export function readAllowedRecipients(value: unknown): string[] | undefined {
	if (value === undefined || value === null) {
		throw invalidCredential(
			'Allowed Recipients has an expression that gives nothing',
			'Correct it, or clear the field to allow anyone.',
		);
	}
	if (readText(value) === '') return undefined;
	const entries = readList(value);
	const wrong = entries.length > 0 ? entries.find((entry) => !ENTRY.test(entry)) : readText(value);
	if (wrong === undefined) return entries.map((entry) => normalizeAddress(entry.normalize()));
	throw invalidCredential(
		`Allowed Recipients has "${wrong.slice(0, 100)}", which is no address and no @domain`,
		'Write ann@example.com or @example.com, with commas between them. Name each subdomain by itself.',
	);
}

export function isAllowed(address: string, allowed: string[]): boolean {
	if (allowed.includes(normalizeAddress(address))) return true;
	return allowed.includes(`@${domainOf(address)}`) && !ROUTES_ON.test(address);
}

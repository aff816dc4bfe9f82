import type { TrustedChecker } from '../../mail/net/account';
import { presetOfHost } from '../../mail/net/presets';
import { readText } from '../parameters/readValue';
import { type CredentialData, invalidCredential } from './credentialData';

/** A wildcard must leave a domain of two labels at least, or it would trust everyone's servers. */
const SERVER_NAME = /^(\*\.[\w-]+\.)?[\w-]+(\.[\w-]+)*$/;

/** Takes one name or several, or a whole pasted header. Without any, the host's preset decides. */
export function readTrustedChecker(data: CredentialData, host: string): TrustedChecker | undefined {
	const typed = readText(data.trustedChecker).toLowerCase();
	if (!typed) return presetOfHost(host)?.trustedChecker;
	const names = typed
		.replace(/^authentication-results\s*:/, '')
		.replace(/(\s+\d+)?\s*;[^;]*=.*/s, '')
		.split(/[\s,;]+/)
		.filter(Boolean)
		.map((name) => name.replace(/\.$/, ''));
	if (names.length > 0 && names.every((name) => SERVER_NAME.test(name))) return { names };
	throw invalidCredential(
		'Trusted Checker is not a server name',
		'Give the name that stands before the first semicolon of the topmost Authentication-Results header, such as mx.example.com.',
	);
}

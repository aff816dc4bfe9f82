import { isIP, type LookupFunction } from 'node:net';

import { MailError } from '../errors';
import type { ConnectionContext } from './account';

function hostBlocked(host: string, error: unknown): MailError {
	if (error instanceof MailError) return error;
	return new MailError('HOST_BLOCKED', `The network policy does not allow connecting to ${host}`, {
		advice: "Check 'Host', or ask the administrator of this n8n instance to allow it.",
		details: { reason: (error as Error).message },
	});
}

/** Throws for a barred host, and gives the look-up that refuses the barred addresses of a name. */
export function permittedLookup(
	host: string,
	{ network }: ConnectionContext,
): LookupFunction | undefined {
	if (!network) return undefined;
	try {
		network.checkHost(host);
	} catch (error) {
		throw hostBlocked(host, error);
	}
	if (isIP(host)) return undefined;
	return (name, options, callback) =>
		network.lookup(name, options, (error, address, family) => {
			const fromResolver = !error || /^E[A-Z_]+$/.test(error.code ?? '');
			callback(fromResolver ? error : hostBlocked(host, error), address, family);
		});
}

/** Throws where the policy would bar a new connection to the host. */
export async function assertPermitted(host: string, context: ConnectionContext): Promise<void> {
	const lookup = permittedLookup(host, context);
	if (!lookup) return;
	const error = await new Promise((resolve) => lookup(host, { all: true }, resolve));
	// A fault of the resolver says nothing about the policy.
	if (error instanceof MailError) throw error;
}

import type { Pop3Connection } from './Pop3Connection';

const MAX_CAPABILITIES_BYTES = 64 * 1024;

/** Each name with its arguments, in upper case. Empty for a server that does not know CAPA. */
export type Capabilities = Map<string, string[]>;

export async function askCapabilities(connection: Pop3Connection): Promise<Capabilities> {
	const { body } = await connection.send({ line: 'CAPA', maxBodyBytes: MAX_CAPABILITIES_BYTES });
	const lines = body.toString('latin1').toUpperCase().split('\n');
	const words = lines.map((line) => line.trim().split(/\s+/)).filter(([name]) => name);
	return new Map(words.map(([name, ...values]) => [name, values]));
}

export function describeCapabilities(capabilities: Capabilities): string {
	const lines = Array.from(capabilities, ([name, values]) => [name, ...values].join(' '));
	return lines.join(', ') || 'none listed';
}

/** RFC 2449, 6.7: such a server may delete at QUIT whatever was retrieved. */
export function expiresAtOnce(capabilities: Capabilities): boolean {
	return capabilities.get('EXPIRE')?.[0] === '0';
}

export function loginDelaySeconds(capabilities: Capabilities): number {
	const seconds = Number(capabilities.get('LOGIN-DELAY')?.[0]);
	return Number.isSafeInteger(seconds) && seconds > 0 ? seconds : 0;
}

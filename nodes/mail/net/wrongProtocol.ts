import { MailError } from '../errors';
import type { Endpoint } from './account';

const GREETINGS = { IMAP: /^\* (OK|PREAUTH|BYE)/, POP3: /^(\+OK|-ERR)/, SMTP: /^\d{3}[ -]/ };
const USUAL_PORTS = { IMAP: '993, or 143', POP3: '995, or 110' };

/** The error for a greeting that belongs to another mail protocol, if this is one. */
export function wrongProtocol(
	expected: keyof typeof USUAL_PORTS,
	greeting: string,
	{ host, port }: Endpoint,
): MailError | undefined {
	const [found] = Object.entries(GREETINGS).find(([, start]) => start.test(greeting)) ?? [];
	if (!found || found === expected) return undefined;
	const message = `The server ${host}:${port} speaks ${found}, but the credential is for ${expected}`;
	return new MailError('INVALID_SETTING', message, {
		advice: `Set 'Port' to the ${expected} port, usually ${USUAL_PORTS[expected]} with STARTTLS, and check 'Host'. The password was not sent.`,
	});
}

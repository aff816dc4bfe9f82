import { MailError } from '../errors';
import { bandwidthBlock } from '../net/connectionError';

/**
 * `responseCode` is that of RFC 2449, 8 or RFC 3206, and `wording` is how servers without such codes
 * say it. A locked account is not a locked mailbox.
 */
const passingRefusals = [
	{
		code: 'MAILBOX_LOCKED',
		responseCode: 'IN-USE',
		wording:
			/(mail ?(box|drop)|inbox)\b.{0,30}\b(locked|busy|in use)|(unable to|cannot|can't|could ?n[o']t|failed to) (\w+ ){0,2}lock\b|lock (busy|failed)|(another|other) (pop3? )?(session|process)|already (in use|logged (in|on))/i,
		message: 'The POP3 mailbox is in use by another program',
		advice: 'POP3 allows one session at a time. Try again, or use IMAP to share the mailbox.',
	},
	{
		code: 'LOGIN_DELAYED',
		responseCode: 'LOGIN-DELAY',
		wording:
			/login.delay|too (soon|frequent|often)|(time|interval) between|only every|frequency limit/i,
		message: 'The POP3 server wants a longer pause between sign-ins',
		advice: 'Try again later, and check this mailbox less often.',
	},
	{
		code: 'SERVER_UNAVAILABLE',
		responseCode: 'SYS/TEMP',
		wording:
			/temporar(y|ily (un|not ))|try (again )?later|(server|service) (is )?(too )?(busy|unavailable|not available)|too many (\w+ )?(connections|sessions)|maximum number of connections|shutting down|internal (server )?error/i,
		message: 'The POP3 server is unavailable for now',
		advice: "Try again later. If it lasts, tell the server's administrator.",
	},
] as const;

/** The error for a refusal that will pass, if this is one. A response code outranks the wording. */
export function passingRefusal(line: string): MailError | undefined {
	const blocked = bandwidthBlock(line);
	if (blocked) return blocked;
	const given = /^-ERR\s*\[(AUTH|SYS\/PERM|SYS\/TEMP|IN-USE|LOGIN-DELAY)[\]/]/i.exec(line)?.[1];
	const found = passingRefusals.find(({ responseCode, wording }) =>
		given ? responseCode === given.toUpperCase() : wording.test(line),
	);
	if (!found) return undefined;
	return new MailError(found.code, `${found.message}: ${line}`, {
		advice: found.advice,
		response: line,
	});
}

/** `task` completes "refused to". */
export function commandRefused(task: string, line: string): MailError {
	return (
		passingRefusal(line) ??
		new MailError('COMMAND_REFUSED', `The POP3 server refused to ${task}: ${line}`, {
			advice: "Check the account's POP3 settings with its provider.",
			response: line,
		})
	);
}

import type { ImapFlowError } from 'imapflow';

import { MailError } from '../errors';
import type { MailboxAccount } from '../net/account';
import {
	bandwidthBlock,
	connectionError,
	linkError,
	noGreeting,
	noStartTls,
} from '../net/connectionError';
import type { ImapClient } from './ImapClient';

/** Exchange: IMAP is off for the mailbox, the mailbox is the wrong one, or a passing fault. */
export const NOT_CONNECTED = /User is authenticated but not connected/i;

/** RFC 5530's passing faults. Gmail and Exchange tell of theirs in words only. */
const PASSING =
	/\[(UNAVAILABLE|INUSE)\]|too many (simultaneous )?connections|maximum number of connections|is throttled|Server Unavailable/i;

/** The server's NO or BAD without its tag, or `undefined` if the conversation broke instead. */
export function refusalOf(error: ImapFlowError, client: ImapClient): string | undefined {
	const { responseStatus, responseText = '', response, authenticationFailed } = error;
	if (responseStatus !== 'NO' && responseStatus !== 'BAD' && !authenticationFailed) {
		return undefined;
	}
	const parsedCode = typeof response === 'object' && response.attributes?.[0]?.section?.[0]?.value;
	const code = error.serverResponseCode ?? parsedCode;
	const text = responseText || (typeof response === 'string' ? response : error.message);
	return client.hideSecret([responseStatus, code && `[${code}]`, text].filter(Boolean).join(' '));
}

/** imapflow takes a NO that says "messages no longer exist" for success, and only logs it. */
export function overlookedRefusal(task: string, client: ImapClient): MailError | undefined {
	const response = client.lastLoggedError && refusalOf(client.lastLoggedError, client);
	return response?.includes('messages no longer exist') ? refused(task, response) : undefined;
}

/** `task` is a phrase such as "list the folders". */
export function refused(task: string, response?: string, mayPass = false): MailError {
	const blocked = bandwidthBlock(response ?? '');
	if (blocked) return blocked;
	const message = `The server refused to ${task}${response ? `: ${response}` : ''}`;
	if (response && (mayPass || PASSING.test(response) || NOT_CONNECTED.test(response))) {
		return new MailError('SERVER_UNAVAILABLE', message, {
			advice: 'Try again later, and with fewer connections to this account at a time.',
			response,
		});
	}
	const advice = response?.includes('[OVERQUOTA]')
		? 'Free some space in the mailbox, or have its quota raised.'
		: "Check the server's reply, and this account's rights on the folder.";
	return new MailError('COMMAND_REFUSED', message, { advice, response });
}

/** For `catch`, where a refusal only means that there is no answer. */
export function unlessRefused(error: MailError): undefined {
	if (error.code !== 'COMMAND_REFUSED') throw error;
	return undefined;
}

/** The same for a folder, which can be deleted at any time, or be listed but closed to the account. */
export function unlessFolderRefused(error: MailError): undefined {
	return error.code === 'FOLDER_NOT_FOUND' ? undefined : unlessRefused(error);
}

export function folderChanged(folder: string, what: string): MailError {
	return new MailError('FOLDER_CHANGED', `The folder "${folder}" ${what} while it was open`, {
		advice: 'Check that the folder is still there, and try again.',
	});
}

export function imapError(
	error: ImapFlowError,
	task: string,
	client: ImapClient,
	account: MailboxAccount,
): MailError {
	if (error instanceof MailError) return error;
	const server = `The server ${account.host}:${account.port}`;
	const refusal = refusalOf(error, client) ?? (error.serverResponseCode && error.message);
	if (refusal) return refused(task, refusal);

	if (client.byeReason) {
		const response = client.hideSecret(`BYE ${client.byeReason}`);
		if (client.greeting === undefined) return refused('take a connection', response, true);
		return (
			bandwidthBlock(response) ??
			new MailError('CONNECTION_LOST', `${server} ended the session: ${response}`, {
				advice: 'Try again. Servers end sessions when a token expires or a folder is replaced.',
				response,
			})
		);
	}
	if (error.code === 'ETIMEOUT' && client.greeting === undefined) return noGreeting(account);
	if (error.tlsFailed && !error.code && /STARTTLS/.test(error.message)) return noStartTls(account);
	if (/^Invalid(String|Token)Value$/.test(error.code ?? '')) {
		return new MailError('INVALID_INPUT', `Cannot ${task}: a value holds a control character`, {
			advice: 'Remove line breaks and other control characters from it.',
		});
	}
	if (/Parser|TooLarge|TooMany|Response|Tag$|INJECTION/.test(error.code ?? '')) {
		return new MailError('PROTOCOL_ERROR', `${server} broke the IMAP protocol: ${error.message}`, {
			advice: "Check that 'Port' belongs to IMAP. The protocol trace shows the dialogue.",
		});
	}
	// Until the sign-in, imapflow may still be starting TLS.
	const diagnose = client.authenticated ? linkError : connectionError;
	return diagnose({ code: error.code, message: error.message }, account);
}

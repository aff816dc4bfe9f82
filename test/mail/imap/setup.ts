import type { Mailbox, MailContent } from '../../../nodes/mail/mailbox/mailbox';
import { openMailbox } from '../../support/openMailbox';
import type { ConnectionContext } from '../../../nodes/mail/net/account';
import {
	CAPABILITIES,
	type ImapServer,
	type ImapServerOptions,
	startImapServer,
} from '../../support/imapServer';

const cleanUps: Array<() => unknown> = [];

afterEach(async () => {
	for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

export function mail(subject: string | number, headers = '') {
	return `From: a@example.com\r\nSubject: ${subject}\r\n${headers}\r\nBody of ${subject}\r\n`;
}

export function without(...names: string[]) {
	return { capabilities: CAPABILITIES.filter((name) => !names.includes(name)) };
}

/** A server whose INBOX holds `count` mails, with the UIDs 1 to `count`. */
export async function serve(count = 0, options: ImapServerOptions = {}) {
	const server = await startImapServer(options);
	cleanUps.push(() => server.close());
	for (let n = 1; n <= count; n++) server.addMail(mail(n));
	return server;
}

export async function open(server: ImapServer, context: ConnectionContext = {}, folder = 'INBOX') {
	const mailbox = await openMailbox(server.account(), folder, context);
	cleanUps.push(() => mailbox.abort());
	return mailbox;
}

export async function uidsOf(contents: AsyncIterable<MailContent>) {
	const uids: string[] = [];
	for await (const { uid } of contents) uids.push(uid);
	return uids;
}

export async function fetchAll(mailbox: Mailbox) {
	return await uidsOf(mailbox.fetch(await mailbox.describe(await mailbox.search())));
}

/** Each mail of a folder as its UID and flags. */
export function state(server: ImapServer, folder = 'INBOX') {
	return server.folder(folder).mails.map(({ uid, flags }) => [uid, ...flags].join(' '));
}

export function sent(server: ImapServer, name: string) {
	return server.commands.filter((line) => line.startsWith(name));
}

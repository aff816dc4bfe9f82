import type { Mailbox, MailContent } from '../../../nodes/mail/mailbox/mailbox';
import type { ConnectionContext, MailboxAccount } from '../../../nodes/mail/net/account';
import { Pop3Mailbox } from '../../../nodes/mail/pop3/Pop3Mailbox';
import { type Pop3ServerOptions, startPop3Server } from './index';

export const DELETE = { type: 'delete' } as const;

const cleanUps: Array<() => unknown> = [];
afterEach(async () => {
	for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

export const mailNumber = (n: number) => `Subject: Mail ${n}\r\n\r\nBody ${n}\r\n`;

/** A server that holds `count` mails, `uid-1` and up, and stops when the test ends. */
export async function serve(options: Pop3ServerOptions = {}, count = 3) {
	const server = await startPop3Server(options);
	cleanUps.push(() => server.stop());
	for (let n = 1; n <= count; n++) server.add(mailNumber(n));
	return server;
}

/** A mailbox that is dropped when the test ends. */
export async function open(account: MailboxAccount, context: ConnectionContext = {}) {
	const mailbox = await new Pop3Mailbox(account, context).open();
	cleanUps.push(() => mailbox.abort());
	return mailbox;
}

export async function collect(contents: AsyncIterable<MailContent>) {
	const all: Array<{ uid: string; text: string }> = [];
	for await (const { uid, bytes } of contents) all.push({ uid, text: bytes.toString('latin1') });
	return all;
}

export async function download(mailbox: Mailbox, uids?: string[]) {
	return await collect(mailbox.fetch(await mailbox.describe(uids ?? (await mailbox.search()))));
}

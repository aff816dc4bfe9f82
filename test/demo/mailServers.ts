import { mkdir, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { simpleParser } from 'mailparser';

import { startImapServer } from '../support/imapServer';
import { startPop3Server } from '../support/pop3Server';
import { temporaryFolder } from '../support/services/cleanUp';
import { type ReceivedMail, startSmtpServer } from '../support/smtpServer';
import { CHECKER, sampleMails } from './sampleMails';

const DROP_CHECK_MS = 500;

const FOLDERS = {
	Drafts: { attributes: ['\\Drafts'] },
	Sent: { attributes: ['\\Sent'] },
	Trash: { attributes: ['\\Trash'] },
	Processed: {},
	'To check': {},
};

async function imapMailbox(name: string, user: string) {
	const server = await startImapServer({ user, folders: FOLDERS });
	const data = { ...server.credential, trustedChecker: CHECKER };
	const deliver = (mail: Buffer | string) => server.addMail(mail);
	return { name, type: 'mailroomImapApi', data, server, deliver };
}

async function pop3Mailbox(name: string) {
	const server = await startPop3Server();
	const deliver = (mail: Buffer | string) => server.add(mail);
	return { name, type: 'mailroomPop3Api', data: server.credential(), deliver };
}

/** Delivers each file that is put into `folder`, once it has stopped changing, and removes it. */
async function deliverDropped(folder: string, deliver: (mail: Buffer) => unknown) {
	for (;;) {
		await sleep(DROP_CHECK_MS);
		for (const name of (await readdir(folder)).filter((name) => /\.eml$/i.test(name))) {
			const path = join(folder, name);
			if (Date.now() - (await stat(path)).ctimeMs < DROP_CHECK_MS) continue;
			deliver(await readFile(path));
			await rm(path);
			console.log(`  Delivered ${path}`);
		}
	}
}

/** In memory and on loopback. Email to one of these mailboxes is delivered, and none leaves. */
export async function startMailServers() {
	const mailboxes = {
		pop3: await pop3Mailbox('POP3 account'),
		imap: await imapMailbox('IMAP account', 'me@example.com'),
		invoices: await imapMailbox('Invoice mailbox', 'invoices@example.com'),
		support: await imapMailbox('Support mailbox', 'support@example.com'),
		accounts: await imapMailbox('Accounts mailbox', 'accounts@example.com'),
		purchasing: await imapMailbox('Purchasing mailbox', 'purchasing@example.com'),
	};
	const all = Object.values(mailboxes);
	// Getting started shows the newest email, which is to be the invoice, and answers it as this user.
	const { user } = mailboxes.imap.data;
	for (const mail of (await sampleMails(user)).reverse()) mailboxes.imap.deliver(mail);

	const folder = await temporaryFolder('mail');
	await mkdir(join(folder, 'sent'));
	for (const { data, deliver } of all) {
		const drop = join(folder, 'drop', data.user);
		await mkdir(drop, { recursive: true });
		deliverDropped(drop, deliver).catch((error) => console.error(error.message));
	}

	let sentCount = 0;
	async function onMail({ to, raw }: ReceivedMail) {
		await writeFile(join(folder, 'sent', `${++sentCount}.eml`), raw);
		const { subject, attachments } = await simpleParser(raw);
		const files = attachments.map(({ filename }) => ` [${filename}]`).join('');
		console.log(`  The SMTP server got "${subject}" for ${to.join(', ')}${files}`);
		for (const { data, deliver } of all) if (to.includes(data.user)) deliver(raw);
	}
	const smtp = await startSmtpServer({ security: 'tls', user, onMail });

	const sending = { name: 'SMTP account', type: 'mailroomSmtpApi', data: smtp.credential };
	return { ...mailboxes, smtp, folder, credentials: [...all, sending] };
}

export type MailServers = Awaited<ReturnType<typeof startMailServers>>;

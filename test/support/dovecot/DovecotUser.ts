import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { ImapFlow } from 'imapflow';
import { createTransport } from 'nodemailer';

import { withImap } from '../withImap';
import { PASSWORD } from './configuration';
import type { Dovecot } from './Dovecot';
import { createMaildir, type WriteOptions, writeToMaildir } from './maildir';

/** One account: puts mail in, and looks at it without changing it. Folders nest with a dot. */
export class DovecotUser {
	readonly password = PASSWORD;
	private hasUnnumberedMail = false;

	constructor(
		private readonly dovecot: Dovecot,
		readonly address: string,
	) {}

	/** The fields of a Mailroom credential for this account, over TLS unless overridden. */
	credential(protocol: 'imap' | 'pop3', overrides: object = {}) {
		return {
			provider: 'custom',
			host: '127.0.0.1',
			port: this.dovecot.ports[`${protocol}s`],
			security: 'tls',
			user: this.address,
			password: this.password,
			caCertificate: this.dovecot.ca,
			...overrides,
		};
	}

	/** By LMTP, as a mail server would. It adds Return-Path, Delivered-To and Received. */
	async deliver(mail: Buffer | string) {
		// Written mail gets its UIDs when the folder is next opened, and must get them first.
		if (this.hasUnnumberedMail) await this.uidValidity();
		this.hasUnnumberedMail = false;
		const port = this.dovecot.ports.lmtp;
		const transport = createTransport({ host: '127.0.0.1', port, lmtp: true, ignoreTLS: true });
		await transport.sendMail({
			envelope: { from: 'sender@example.test', to: this.address },
			raw: mail,
		});
	}

	/** Straight into the maildir: fast, byte for byte, in order, and while Dovecot is down too. */
	write(mails: Iterable<Buffer | string>, options: WriteOptions & { folder?: string } = {}) {
		const path = this.maildir(options.folder);
		createMaildir(this.maildir());
		createMaildir(path);
		this.hasUnnumberedMail = true;
		for (const mail of mails) writeToMaildir(path, mail, options);
	}

	/** A connection of its own for anything else, as another person's mail program. */
	imap<T>(use: (client: ImapFlow) => Promise<T>) {
		return withImap(this.credential('imap'), use);
	}

	async createFolder(folder: string) {
		await this.imap((client) => client.mailboxCreate(folder));
	}

	folders() {
		return this.imap(async (client) => (await client.list()).map(({ path }) => path).sort());
	}

	/** In the order of their UIDs. The flags are sorted, and leave out \Recent. */
	messages(folder = 'INBOX') {
		return this.imap(async (client) => {
			const { exists } = await client.mailboxOpen(folder, { readOnly: true });
			const query = { flags: true, envelope: true, source: true };
			const found = exists > 0 ? await client.fetchAll('1:*', query) : [];
			return found.map(({ uid, flags = [], envelope, source }) => ({
				uid,
				flags: [...flags].filter((flag) => flag !== '\\Recent').sort(),
				subject: envelope?.subject,
				messageId: envelope?.messageId,
				source: source!,
			}));
		});
	}

	async subjects(folder?: string) {
		return (await this.messages(folder)).map(({ subject }) => subject);
	}

	uidValidity(folder = 'INBOX') {
		return this.imap(async (client) =>
			String((await client.mailboxOpen(folder, { readOnly: true })).uidValidity),
		);
	}

	/** As a restore from a backup: Dovecot restarts, and the mail has new UIDs and UIDLs. */
	async changeUidValidity(folder = 'INBOX') {
		await this.dovecot.stop();
		await removeFiles(this.maildir(), /^dovecot\.list/);
		await removeFiles(this.maildir(folder), /^dovecot(-uidlist|\.index)/);
		await this.dovecot.start();
	}

	/** Where a folder's files are. For ASCII names only. */
	maildir(folder = 'INBOX') {
		const home = join(this.dovecot.folder, 'mail', this.address.split('@')[0].toLowerCase());
		return folder === 'INBOX' ? home : join(home, `.${folder}`);
	}
}

async function removeFiles(folder: string, pattern: RegExp) {
	for (const name of await readdir(folder)) {
		if (pattern.test(name)) await rm(join(folder, name));
	}
}

import type { ImapFlow } from 'imapflow';

import { startCourier } from '../../support/courier';
import { startCyrus } from '../../support/cyrus';
import { startDovecot } from '../../support/dovecot';
import { withImap } from '../../support/withImap';

export interface RealServer {
	/** Over TLS. */
	ports: { imap: number; pop3: number };
	ca: string;
	password: string;
	deliver?(user: string, mail: Buffer): Promise<void>;
	close(): Promise<void>;
}

/** Each starts a server that has these users. */
export const realServers: Record<string, (users: string[]) => Promise<RealServer>> = {
	async Dovecot() {
		const dovecot = await startDovecot();
		const { imaps: imap, pop3s: pop3 } = dovecot.ports;
		const { password } = dovecot.user();
		return { ports: { imap, pop3 }, ca: dovecot.ca, password, close: () => dovecot.close() };
	},
	Cyrus: startCyrus,
	Courier: startCourier,
};

/** One account, as another mail program sees it. It needs nothing but IMAP. */
export class RealAccount {
	constructor(
		private readonly server: RealServer,
		private readonly user: string,
	) {}

	credential(protocol: 'imap' | 'pop3') {
		const { ports, password, ca: caCertificate } = this.server;
		const endpoint = { host: '127.0.0.1', port: ports[protocol], security: 'tls' };
		return { provider: 'custom', ...endpoint, user: this.user, password, caCertificate };
	}

	/** Folders are given without the `INBOX.` that Cyrus and Courier put before them. */
	imap<T>(use: (client: ImapFlow) => Promise<T>) {
		return withImap(this.credential('imap'), use);
	}

	add(mails: Buffer[], { folder = 'INBOX', flags = [] as string[] } = {}) {
		return this.imap(async (client) => {
			for (const mail of mails) await client.append(folder, mail, flags);
		});
	}

	/** Puts an email into INBOX as recent. */
	deliver(mail: Buffer) {
		return this.server.deliver?.(this.user, mail) ?? this.add([mail]);
	}

	/** Gives each folder's path as the server spells it. They are subscribed, and INBOX is not. */
	createFolders(...folders: string[]) {
		return this.imap(async (client) => {
			const paths = [];
			for (const folder of folders) paths.push((await client.mailboxCreate(folder)).path);
			return paths;
		});
	}

	/** Each email as its subject and its flags. */
	state(folder = 'INBOX') {
		return this.imap(async (client) => {
			const { exists } = await client.mailboxOpen(folder, { readOnly: true });
			const found = exists > 0 ? await client.fetchAll('1:*', { flags: true, envelope: true }) : [];
			return found.map(({ envelope, flags = [] }) =>
				[envelope?.subject, ...[...flags].filter((flag) => flag !== '\\Recent').sort()].join(' '),
			);
		});
	}
}

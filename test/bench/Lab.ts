import { type Dovecot, type DovecotUser, quotaSettings, startDovecot } from '../support/dovecot';
import type { N8n } from '../support/n8n';
import { startProxy, type TcpProxy } from '../support/proxy';
import { MeasuredN8n } from './MeasuredN8n';
import { type SmtpSink, startSmtpSink } from './smtpSink';
import { generateMails, type Workload } from './workloads/mails';

/** Gives the Quota operation something to report. */
const QUOTA = quotaSettings('100G');

export type Protocol = 'imap' | 'pop3';

/** The servers and the n8n that all contenders share. Each is made when it is first needed. */
export class Lab {
	private readonly made = new Map<string, Promise<any>>();
	private readonly proxies: TcpProxy[] = [];

	constructor(
		readonly seed: string,
		readonly dovecot: Dovecot,
		readonly sink: SmtpSink,
		readonly profileFolder?: string,
	) {}

	static async start(seed: string, profileFolder?: string) {
		const sink = await startSmtpSink();
		return new Lab(seed, await startDovecot(QUOTA), sink, profileFolder);
	}

	host() {
		return this.once('n8n', () => MeasuredN8n.start({ profileFolder: this.profileFolder }));
	}

	/** The port that leads to `port` with this round trip. At 0 there is no proxy. */
	async via(port: number, roundTripMs: number) {
		if (roundTripMs === 0) return port;
		const start = async () => {
			const proxy = await startProxy(port, { roundTripMs });
			this.proxies.push(proxy);
			return proxy;
		};
		return (await this.once(`proxy ${port} ${roundTripMs}`, start)).port;
	}

	/** How many have been made through the proxies. */
	connections() {
		return this.proxies.reduce((sum, proxy) => sum + proxy.connections, 0);
	}

	/** For work that leaves the mailbox as it is, or that has a `name` for the one it changes. */
	sharedMailbox(workload: Workload, count: number, name = '') {
		return this.once(`${workload} ${count} ${name}`, () => this.newMailbox(workload, count));
	}

	async newMailbox(workload: Workload, count: number) {
		const user = this.dovecot.user();
		// Uses up UID 1, after which the built-in trigger is told to go on.
		await user.imap(async (client) => {
			await client.append('INBOX', 'Subject: First\r\n\r\n');
			await client.mailboxOpen('INBOX');
			await client.messageDelete('1');
		});
		user.write(generateMails(workload, count, this.seed));
		// Dovecot indexes mail when it is first read, which the first contender should not pay for.
		await user.imap(async (client) => {
			await client.mailboxOpen('INBOX');
			if (count > 0) await client.fetchAll('1:*', { size: true, bodyStructure: true });
		});
		return user;
	}

	/** Over TLS. The fields of a Mailroom credential. */
	async account(user: DovecotUser, protocol: Protocol, roundTripMs: number) {
		const account = user.credential(protocol);
		return {
			...account,
			trustedChecker: 'mx.example.com',
			port: await this.via(account.port, roundTripMs),
		};
	}

	async credential(n8n: N8n, user: DovecotUser, protocol: Protocol, roundTripMs: number) {
		const type = protocol === 'imap' ? 'mailroomImapApi' : 'mailroomPop3Api';
		return n8n.createCredential(type, await this.account(user, protocol, roundTripMs));
	}

	private once<T>(key: string, make: () => Promise<T>): Promise<T> {
		if (!this.made.has(key)) this.made.set(key, make());
		return this.made.get(key)!;
	}
}

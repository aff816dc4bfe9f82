import { MailError } from '../errors';
import type { Mailbox } from '../mailbox/mailbox';
import type { Connection, TriggerAccount, TriggerPorts } from './ports';

export function serverOf({ host, port }: TriggerAccount): string {
	return `${host.toLowerCase()}:${port}`;
}

/** The trigger's one connection, however many folders it watches. */
export class Session {
	connection?: Connection;
	/** The folder that is open. */
	mailbox?: Mailbox;
	/** Its path, unless the server has refused to open another folder since. */
	selected?: string;
	/** Whether any email was listed or read over this connection yet. */
	isUsed = false;
	/** Set once the credential names another mailbox than `account`. */
	isOutdated = false;
	private link = new AbortController();
	private loginDelayMs = 0;
	private delayIsEnforced = false;
	private endedAt = 0;

	constructor(
		readonly account: TriggerAccount,
		private readonly ports: TriggerPorts,
	) {}

	/** Gmail advertises a login delay that it does not enforce, so one counts only once it has bitten. */
	get nextLoginAt(): number {
		return this.delayIsEnforced ? this.endedAt + this.loginDelayMs : 0;
	}

	/** Reads the credential again, which n8n lets people edit under a running trigger. */
	async confirmAccount(): Promise<TriggerAccount> {
		const current = await this.ports.readAccount();
		const { account } = this;
		if (current.accountKey === account.accountKey && current.port === account.port) return current;
		this.isOutdated = true;
		throw new MailError('CANCELLED', 'The credential now names another mailbox', {
			advice: 'The trigger goes on with that mailbox.',
		});
	}

	async open(): Promise<Connection> {
		this.link = new AbortController();
		const { signal } = this.link;
		const connection = await (await this.confirmAccount()).connect(signal);
		this.connection = connection;
		this.mailbox = connection.first;
		this.selected = connection.first.place.folder;
		this.isUsed = false;
		this.loginDelayMs = connection.first.traits.loginDelaySeconds * 1000;
		return connection;
	}

	/** Needs an open connection. */
	async select(path: string): Promise<Mailbox> {
		if (this.selected === path) return this.mailbox as Mailbox;
		// After a refused SELECT, no folder is open.
		this.selected = undefined;
		this.mailbox = await (this.connection as Connection).select(path);
		this.selected = path;
		return this.mailbox;
	}

	/** Also ends a connection that is still being opened. */
	drop(cause?: MailError): void {
		if (cause?.code === 'LOGIN_DELAYED') this.delayIsEnforced = true;
		if (this.mailbox) this.endedAt = this.ports.clock.now();
		this.link.abort();
		this.mailbox?.abort();
		this.mailbox = this.connection = this.selected = undefined;
	}
}

import type { MailError } from '../errors';
import type { Mailbox } from '../mailbox/mailbox';
import type { PendingActions } from './PendingActions';
import type { TriggerPorts } from './ports';
import { serverDropsMail } from './reports';
import { actionsOf, type TriggerSettings } from './triggerSettings';

/** The trigger's one connection. */
export class Session {
	mailbox?: Mailbox;
	/** Whether anything was asked of this connection yet. */
	isUsed = false;
	private link = new AbortController();
	private loginDelayMs = 0;
	private delayIsEnforced = false;
	private endedAt = 0;

	constructor(
		private readonly settings: TriggerSettings,
		private readonly ports: TriggerPorts,
	) {}

	/** Gmail advertises a login delay that it does not enforce, so one counts only once it has bitten. */
	get nextLoginAt(): number {
		return this.delayIsEnforced ? this.endedAt + this.loginDelayMs : 0;
	}

	async open(): Promise<Mailbox> {
		this.link = new AbortController();
		const mailbox = await this.ports.openMailbox(this.link.signal);
		this.mailbox = mailbox;
		this.isUsed = false;
		this.loginDelayMs = mailbox.traits.loginDelaySeconds * 1000;
		await this.checkSettings(mailbox);
		return mailbox;
	}

	/** Tells whether closing removed mail from the server. */
	async close(owed: PendingActions): Promise<boolean> {
		if (!this.mailbox) return false;
		const removed = await owed.commit(this.mailbox);
		this.drop();
		return removed;
	}

	/** Also ends a connection that is still being opened. */
	drop(cause?: MailError): void {
		if (cause?.code === 'LOGIN_DELAYED') this.delayIsEnforced = true;
		if (this.mailbox) this.endedAt = this.ports.clock.now();
		this.link.abort();
		this.mailbox?.abort();
		this.mailbox = undefined;
	}

	private async checkSettings(mailbox: Mailbox): Promise<void> {
		const { startFrom, afterSuccess, filter } = this.settings;
		const emptiesMailbox = startFrom === 'beginning' && afterSuccess?.type === 'delete';
		if (mailbox.traits.dropsRetrieved && !emptiesMailbox) throw serverDropsMail();
		for (const action of actionsOf(this.settings).values()) await mailbox.checkAction(action);
		// Refused by a server without such flags, where the filter would match all or nothing for ever.
		const { status } = filter;
		if (status === 'recent' || (status && mailbox.traits.snapshot))
			await mailbox.search({ status });
	}
}

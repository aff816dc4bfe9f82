import { type OutgoingMail, recipientsOf } from '../compose/outgoingMail';
import { digest } from '../digest';
import { MailError } from '../errors';
import type { KeyLedger, KeyState } from './keys/KeyLedger';
import type { Deliveries } from './keys/keyRows';
import { refusalError } from './refusal';
import type { Envelope, Refusal } from './SendTransport';

const CUT_OFF = 'An earlier sending under this key was cut off, or is still under way';
const FOR_OTHERS =
	'This idempotency key was used before for other recipients, so this email is not sent. Use a key that differs for each email';

/** What has become of an email. Plain JSON, as it is kept from one try of the node to the next. */
export interface SendProgress extends Deliveries {
	messageId: string;
	/** The Message-ID that the server put in place of ours. */
	serverMessageId?: string;
	response: string;
	warnings: string[];
	/** The email has failed in an earlier try, so failing again does not stop the emails after it. */
	isKnownToFail?: boolean;
}

export function newProgress(messageId: string): SendProgress {
	return { messageId, accepted: [], uncertain: [], response: '', warnings: [] };
}

export function messageIdFrom(parts: unknown[], senderAddress: string): string {
	return `<${digest(parts, 32)}${senderAddress.slice(senderAddress.lastIndexOf('@'))}>`;
}

/** One email on its way out. */
export class SendJob {
	/** The refusals that are final: these recipients are not tried again. */
	refusals: Refusal[] = [];
	/** What was sent under the same key, by another execution or email. */
	readonly earlier: Deliveries = { accepted: [], uncertain: [] };
	/** Why the email could not be offered at all. */
	fault?: MailError;
	/** Not knowing whether the email went is no error. */
	allowsUnknown = false;
	/** Tries since the last one that reached somebody. */
	setbacks = 0;
	/** Where set, the Message-ID is made from this and the key, so a repeat shows the earlier one. */
	keyScope?: string;
	onFinished?: () => void;

	constructor(
		readonly index: number,
		readonly mail: OutgoingMail,
		readonly progress: SendProgress,
		public key?: string,
	) {}

	get accepted(): string[] {
		return [...this.earlier.accepted, ...this.progress.accepted];
	}

	get uncertain(): string[] {
		return [...this.earlier.uncertain, ...this.progress.uncertain];
	}

	/** Those who certainly lack the email, and whom the server has not refused for good. */
	get pending(): string[] {
		const refused = this.refusals.map(({ address }) => address);
		const done = [...this.accepted, ...this.uncertain, ...refused];
		const settled = new Set(done.map((address) => address.toLowerCase()));
		return recipientsOf(this.mail).filter((address) => !settled.has(address.toLowerCase()));
	}

	get isFinished(): boolean {
		return this.fault !== undefined || this.pending.length === 0;
	}

	get doubt(): MailError | undefined {
		const { uncertain } = this;
		if (uncertain.length === 0) return undefined;
		const response = this.progress.uncertain.length > 0 ? this.progress.response : CUT_OFF;
		const message = `The email to ${someOf(uncertain)} may or may not have gone: ${response}`;
		return new MailError('DELIVERY_UNKNOWN', message, {
			advice: `It is not sent again. Look for ${this.progress.messageId} in the server's log or the Sent folder.`,
		});
	}

	/** Why not every recipient is known to have the email, leaving aside those still pending. */
	get error(): MailError | undefined {
		const { doubt } = this;
		if (doubt && !this.allowsUnknown) return doubt;
		if (this.fault || this.refusals.length === 0) return this.fault;
		const [first] = this.refusals;
		const to = someOf(this.refusals.map(({ address }) => address));
		const what = {
			sender: `the sender ${this.sender}`,
			recipient: to,
			email: `the email to ${to}`,
		};
		return refusalError(first, what[first.of]);
	}

	envelope(bytes: number, maxRecipients = Infinity): Envelope {
		const { sender } = this;
		const { from, to, cc, replyTo } = this.mail.addresses;
		const recipients = this.pending.slice(0, maxRecipients);
		const shown = [...from, ...to, ...cc, ...replyTo].map(({ address }) => address);
		return {
			sender,
			recipients,
			bytes,
			international: [sender, ...recipients, ...shown].some((address) => /[^ -~]/.test(address)),
			deliveryReceipt: this.mail.deliveryReceipt ?? false,
		};
	}

	/** Finds out who has the email already under its key. */
	async lookUp(ledger?: KeyLedger): Promise<KeyState | undefined> {
		const { key, keyScope, mail, progress } = this;
		if (!key || !ledger || this.isFinished) return undefined;
		const state = await ledger.lookUp(key, this.pending);
		const { address } = mail.addresses.from[0];
		if (keyScope) progress.messageId = messageIdFrom([keyScope, key, state.period], address);
		this.adopt(state);
		if (state.wasForOthers) this.warn(FOR_OTHERS);
		return state;
	}

	/** Takes over what other executions have done under the job's key. */
	adopt({ accepted, uncertain }: Deliveries): void {
		this.earlier.accepted.push(...accepted);
		this.earlier.uncertain.push(...uncertain);
		// If this failure stopped the run, a merge that once crashed could never be run to its end.
		if (uncertain.length > 0) this.progress.isKnownToFail = true;
	}

	/** Takes back refusals that turned out to concern the account. Their recipients are pending again. */
	withdraw(matches: (refusal: Refusal) => boolean): void {
		this.refusals = this.refusals.filter((refusal) => !matches(refusal));
		this.progress.isKnownToFail &&= this.error !== undefined;
	}

	warn(...warnings: string[]): void {
		this.progress.warnings = [...new Set([...this.progress.warnings, ...warnings])];
	}

	get sender(): string {
		return this.mail.bounceAddress ?? this.mail.addresses.from[0].address;
	}
}

/** The first three, and how many more there are. */
export function someOf(addresses: string[]): string {
	const more = addresses.length - 3;
	return addresses.slice(0, 3).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

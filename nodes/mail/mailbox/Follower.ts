import { type MailError, toMailError } from '../errors';
import type { AccountSession } from './AccountSession';

/** n8n tells nobody of an edited credential, so it is read this often. */
const READ_CREDENTIAL_MS = { usually: 5000, afterFailure: 2000 };

export interface Following {
	/** Does what is due, or calls `rest`. */
	step(): Promise<void>;
	/** A step failed, and the link was dropped. Returns how long to pause, or throws to give up. */
	onFailure(error: MailError): number;
	/** The link was dropped so that an edited credential takes effect. */
	onEdit?(): void;
}

/** The loop of whoever waits for email: look, rest until there may be news, and outlast failures. */
export class Follower {
	private readonly stopping = new AbortController();
	private waking = new AbortController();
	/** Only `stop` and an edited credential end a pause early, so that nothing else causes a sign-in. */
	private pausing?: AbortController;

	constructor(readonly session: AccountSession) {}

	/** After `stop`, or once the credential names another mailbox. */
	get isOver(): boolean {
		return this.stopping.signal.aborted || this.session.isOutdated;
	}

	/** Repeats the step until it is over, and leaves the session open. */
	async follow({ step, onFailure, onEdit }: Following): Promise<void> {
		const { session } = this;
		void this.watchCredential();
		try {
			while (!this.isOver) {
				// A POP3 session is short, and may hold deletions that are not yet carried out.
				if (session.isEdited && session.current?.traits.snapshot === false) {
					session.abort();
					onEdit?.();
				}
				this.waking = new AbortController();
				await step().catch(async (error: unknown) => {
					session.abort();
					this.pausing = new AbortController();
					const pauseMs = onFailure(toMailError(error));
					if (!this.isOver) await session.clock.sleep(pauseMs, this.pausing.signal);
					this.pausing = undefined;
				});
			}
		} finally {
			this.stop();
		}
	}

	/**
	 * Rests until `until`, and with a `folder` only until email may have come there (IDLE). Returns
	 * false if `wake` was called since the step began.
	 */
	async rest(until: number, folder?: string): Promise<boolean> {
		const { session } = this;
		const { clock, current } = session;
		const { signal } = this.waking;
		if (folder === undefined || !current?.waitForMail || current.traits.snapshot) {
			// POP3 shows new email only to a new session, and locks the mailbox while one is open.
			if (folder !== undefined) await session.commit();
			await clock.sleep(until - clock.now(), signal);
		} else if (session.openFolder === folder) {
			await current.waitForMail(Math.max(until - clock.now(), 0), signal);
		}
		// With another folder open there is no rest: only a look finds what came meanwhile.
		return !signal.aborted;
	}

	wake(): void {
		this.waking.abort();
	}

	stop(): void {
		this.stopping.abort();
		this.pausing?.abort();
		this.wake();
	}

	private async watchCredential(): Promise<void> {
		const { session } = this;
		while (!this.isOver) {
			const restMs = READ_CREDENTIAL_MS[this.pausing ? 'afterFailure' : 'usually'];
			await session.clock.sleep(restMs, this.stopping.signal);
			const { account } = session;
			// A credential that cannot be read is reported when the next connection needs it.
			if (!this.isOver) await session.confirmAccount().catch(() => {});
			if (session.account !== account) this.wake();
			if (session.isEdited) this.pausing?.abort();
		}
		this.stop();
	}
}

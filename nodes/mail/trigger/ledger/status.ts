import { sleep } from '../../async';
import type { Database, RowOwner, Store } from '../../store/Store';
import {
	ALIVE_FOR_MS,
	type EmailRow,
	type RowKeys,
	rowKeys,
	STATUS_PREFIX,
	type StatusRow,
} from './format';

/** One mailbox is offered on each of these, with and without TLS. Another port may be another server. */
const STANDARD_PORTS = [110, 143, 993, 995];

/** A running trigger takes a hand-back within five seconds, and may then have to search for the email. */
const HAND_BACK_WAIT_MS = 15_000;
const HAND_BACK_POLL_MS = 250;

type EmailStatus = Pick<EmailRow, 'uid' | 'attempts'> &
	Required<EmailRow>['summary'] & { executionId: string; reason: string };

type FolderStatus = {
	folder: string;
	connected: boolean;
	lastCheck: string | null;
	lastError: string;
	pending: number;
	waiting: EmailStatus[];
	retrying: EmailStatus[];
	givenUp: EmailStatus[];
};

export type HandedBack = { key: string; email: EmailStatus & { folder: string } };

/** A trigger's ledger as it is stored, for those who do not own it. */
export class LedgerView {
	private readonly handedBack = new Set<string>();

	private constructor(
		readonly owner: RowOwner,
		private readonly store: Store,
		private readonly keys: RowKeys,
		private readonly status: StatusRow,
		/** By their own keys, without the prefix. */
		private readonly emails: Map<string, EmailRow>,
	) {}

	static async ofAccount(
		database: Database,
		account: { accountKey: string; port: number },
	): Promise<LedgerView[]> {
		const views: LedgerView[] = [];
		for (const { owner, key, value } of await database.listAll<StatusRow>(STATUS_PREFIX)) {
			const ports = [value.port, account.port];
			const isSameServer =
				ports[0] === ports[1] || ports.every((one) => STANDARD_PORTS.includes(one));
			if (value.accountKey !== account.accountKey || !isSameServer) continue;
			const store = database.storeOf(owner);
			const keys = rowKeys(key.slice(STATUS_PREFIX.length));
			const requests = await store.list(keys.handBack);
			const emails = new Map<string, EmailRow>();
			for (const [rowKey, email] of await store.list<EmailRow>(keys.email)) {
				const emailKey = rowKey.slice(keys.email.length);
				const isHandedBack = email.state === 'givenUp' && requests.has(keys.handBack + emailKey);
				if (isHandedBack) emails.set(emailKey, { ...email, state: 'pending', attempts: 0 });
				else if (!isGone(email)) emails.set(emailKey, email);
			}
			views.push(new LedgerView(owner, store, keys, value, emails));
		}
		return views;
	}

	folders(now: number): FolderStatus[] {
		const { lastError, folders } = this.status;
		return folders.map(({ id, path, lastCheck, queued, error }) => {
			const emails = [...this.emails.values()].filter(({ folderId }) => folderId === id);
			const listOf = (wanted: string): EmailStatus[] =>
				emails
					.filter((email) => shownAs(email) === wanted)
					.map(emailStatus)
					.sort((a, b) => a.uid.localeCompare(b.uid, 'en', { numeric: true }));
			return {
				folder: path,
				connected: this.isConnected(now) && !error,
				lastCheck: lastCheck ? new Date(lastCheck).toISOString() : null,
				lastError: error ?? lastError,
				pending: queued + emails.filter((email) => shownAs(email) === 'pending').length,
				waiting: listOf('waiting'),
				retrying: listOf('retrying'),
				givenUp: listOf('givenUp'),
			};
		});
	}

	hasGivenUp(uid: string): boolean {
		return [...this.emails.values()].some((one) => one.state === 'givenUp' && one.uid === uid);
	}

	/** Asks the trigger to deliver these given-up emails again, or all. It does so as soon as it runs. */
	async handBack(uids: string[]): Promise<HandedBack[]> {
		const chosen = [...this.emails].flatMap(([key, email]) => {
			const folder = this.status.folders.find(({ id }) => id === email.folderId)?.path;
			const isNamed = uids.length === 0 || uids.includes(email.uid);
			const isChosen = email.state === 'givenUp' && isNamed && !this.handedBack.has(key);
			return isChosen && folder ? [{ key, email: { folder, ...emailStatus(email) } }] : [];
		});
		if (chosen.length > 0)
			await this.store.write({ set: chosen.map(({ key }) => [this.keys.handBack + key, true]) });
		for (const { key } of chosen) this.handedBack.add(key);
		return chosen;
	}

	/** Waits a moment for the trigger to begin the emails. Returns the keys of those that it has not. */
	async awaitHandBacks(signal?: AbortSignal): Promise<Record<'queued' | 'missing', string[]>> {
		const { store, keys } = this;
		const all = [...this.handedBack];
		const until = this.isConnected(Date.now()) ? Date.now() + HAND_BACK_WAIT_MS : 0;
		for (;;) {
			const requests = await store.get(all.map((key) => keys.handBack + key));
			const rows = await store.get<EmailRow>(all.map((key) => keys.email + key));
			const isQueued = (key: string): boolean =>
				requests.has(keys.handBack + key) || rows.get(keys.email + key)?.state === 'pending';
			const queued = all.filter(isQueued);
			const missing = all.filter((key) => !isQueued(key) && rows.get(keys.email + key)?.isMissing);
			if (queued.length === 0 || Date.now() >= until || signal?.aborted) return { queued, missing };
			await sleep(HAND_BACK_POLL_MS, signal);
		}
	}

	private isConnected(now: number): boolean {
		return this.status.connected && now - this.status.aliveAt < ALIVE_FOR_MS;
	}
}

/** Whether the trigger has stopped looking for an email that has left its place. */
function isGone({ displacedAt, parked, state, id, action }: EmailRow): boolean {
	return Boolean(displacedAt) && !parked && (state === 'givenUp' ? !action : !id);
}

/** An email that was put off, or whose retry is due, is also one that the trigger tries again. */
function shownAs({ state, attempts, postponements }: EmailRow): string {
	if (state === 'running') return 'pending';
	return state === 'pending' && (attempts > 0 || postponements) ? 'retrying' : state;
}

function emailStatus({ uid, summary, attempts, executionIds, reason }: EmailRow): EmailStatus {
	const { messageId = '', from = '', subject = '' } = summary ?? {};
	const executionId = executionIds?.at(-1) ?? '';
	return { uid, messageId, from, subject, attempts, executionId, reason: reason ?? '' };
}

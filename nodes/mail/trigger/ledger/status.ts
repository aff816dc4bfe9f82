import type { Database, RowOwner, Store } from '../../store/Store';
import { ALIVE_FOR_MS, type EmailRow, rowKeys, STATUS_PREFIX, type StatusRow } from './format';

/** One mailbox is offered on each of these, with and without TLS. Another port may be another server. */
const STANDARD_PORTS = [110, 143, 993, 995];

export type EmailStatus = {
	uid: string;
	messageId: string;
	from: string;
	subject: string;
	attempts: number;
	executionId: string;
	reason: string;
};

export type FolderStatus = {
	folder: string;
	connected: boolean;
	lastCheck: string | null;
	lastError: string;
	pending: number;
	waiting: EmailStatus[];
	retrying: EmailStatus[];
	givenUp: EmailStatus[];
};

/** A trigger's ledger as it is stored, for those who do not own it. */
export class LedgerView {
	private readonly handedBack = new Set<string>();

	private constructor(
		readonly owner: RowOwner,
		private readonly store: Store,
		private readonly status: StatusRow,
		/** By the key under which each would be handed back. */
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
			for (const [emailKey, email] of await store.list<EmailRow>(keys.email)) {
				const request = keys.handBack + emailKey.slice(keys.email.length);
				const isHandedBack = email.state === 'givenUp' && requests.has(request);
				if (isHandedBack) emails.set(request, { ...email, state: 'pending', attempts: 0 });
				else if (!email.displacedAt || email.parked || email.batch) emails.set(request, email);
			}
			views.push(new LedgerView(owner, store, value, emails));
		}
		return views;
	}

	folders(now: number): FolderStatus[] {
		const { connected, aliveAt, lastError, folders } = this.status;
		return folders.map(({ id, path, lastCheck, queued }) => {
			const emails = [...this.emails.values()].filter(({ folderId }) => folderId === id);
			const listOf = (wanted: string): EmailStatus[] =>
				emails
					.filter((email) => shownAs(email) === wanted)
					.map(emailStatus)
					.sort((a, b) => a.uid.localeCompare(b.uid, 'en', { numeric: true }));
			return {
				folder: path,
				connected: connected && now - aliveAt < ALIVE_FOR_MS,
				lastCheck: lastCheck ? new Date(lastCheck).toISOString() : null,
				lastError,
				pending: queued + emails.filter((email) => shownAs(email) === 'pending').length,
				waiting: listOf('waiting'),
				retrying: listOf('retrying'),
				givenUp: listOf('givenUp'),
			};
		});
	}

	hasGivenUp(uid: string): boolean {
		return [...this.emails.values()].some(
			(email) => email.state === 'givenUp' && email.uid === uid,
		);
	}

	/** Asks the trigger to deliver these given-up emails again, or all. It does so as soon as it runs. */
	async handBack(uids: string[]): Promise<Array<EmailStatus & { folder: string }>> {
		const chosen = [...this.emails].flatMap(([request, email]) => {
			const folder = this.status.folders.find(({ id }) => id === email.folderId)?.path;
			const isNamed = uids.length === 0 || uids.includes(email.uid);
			const isChosen =
				email.state === 'givenUp' &&
				isNamed &&
				!this.handedBack.has(request) &&
				folder !== undefined;
			return isChosen ? [{ request, email, folder }] : [];
		});
		if (chosen.length > 0)
			await this.store.write({ set: chosen.map(({ request }) => [request, true]) });
		for (const { request } of chosen) this.handedBack.add(request);
		return chosen.map(({ email, folder }) => ({ folder, ...emailStatus(email) }));
	}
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

import { hash } from 'node:crypto';

import { KeyedMutex } from '../../async';
import type { MailboxPlace, MailEntry } from '../../mailbox/mailbox';
import type { RowStore } from '../../store/rowStore';
import type { Clock } from '../clock';
import { epochRow } from './rowNames';
import { StoredNumber } from './rowNumbers';

export interface Fingerprint {
	uid: string;
	digest: string;
	/** The server's time of receipt, in seconds. */
	received?: number;
}

const CAPACITY = 20_000;
/** The row is rewritten whole, so the mails of this long share one write. */
const WRITE_DELAY_MS = 1000;

/** `bytes` is the whole mail or its header block. */
export function fingerprintOf(entry: MailEntry, bytes: Buffer): Fingerprint {
	const end = bytes.indexOf('\r\n\r\n');
	const header = bytes.toString('latin1', 0, end === -1 ? bytes.length : end);
	return {
		uid: entry.uid,
		digest: hash('sha256', `${entry.size} ${header}`),
		received: entry.receivedDate && Math.max(0, Math.floor(entry.receivedDate.getTime() / 1000)),
	};
}

/**
 * The newest finished mail of one UIDVALIDITY, by which it is recognised under the next one. Mail
 * that no longer fits is covered by the horizon: a time of receipt before which all mail is old.
 */
export class Fingerprints {
	private unwritten: Fingerprint[] = [];
	private flushIsPlanned = false;
	private readonly writes = new KeyedMutex();

	private constructor(
		private readonly store: RowStore,
		private readonly row: string,
		private readonly clock: Clock,
		private readonly numbers: Record<'total' | 'horizon' | 'nextHorizon', StoredNumber>,
	) {}

	static async load(store: RowStore, place: MailboxPlace, clock: Clock): Promise<Fingerprints> {
		const read = (name: string): Promise<StoredNumber> =>
			StoredNumber.read(store, epochRow(place, name));
		return new Fingerprints(store, epochRow(place, 'fingerprints'), clock, {
			total: await read('total'),
			horizon: await read('horizon'),
			nextHorizon: await read('nextHorizon'),
		});
	}

	get isEmpty(): boolean {
		return this.numbers.total.value === undefined;
	}

	private get horizon(): number {
		return this.numbers.horizon.value ?? 0;
	}

	async raiseHorizon(seconds: number): Promise<void> {
		if (seconds > this.horizon) await this.numbers.horizon.write(seconds);
	}

	remember(prints: Fingerprint[]): void {
		if (prints.length === 0) return;
		this.unwritten.push(...prints);
		if (this.flushIsPlanned) return;
		this.flushIsPlanned = true;
		void this.clock.sleep(WRITE_DELAY_MS).then(async () => {
			this.flushIsPlanned = false;
			// What fails to be written is kept for the next flush.
			await this.flush().catch(() => {});
		});
	}

	async flush(): Promise<void> {
		await this.writes.run(() => this.write());
	}

	/** The store tests a value only by adding it, so call `forget` afterwards. */
	async probe(prints: Fingerprint[]): Promise<Fingerprint[]> {
		const unknown = new Set(await this.store.add(this.row, digestsOf(prints)));
		return prints.filter(
			({ digest, received }) => !unknown.has(digest) || (received ?? Infinity) < this.horizon,
		);
	}

	async forget(prints: Fingerprint[]): Promise<void> {
		await this.store.remove(this.row, digestsOf(prints));
	}

	async discard(): Promise<void> {
		await this.store.clear(this.row);
		for (const number of Object.values(this.numbers)) await number.clear();
	}

	private async write(): Promise<void> {
		const prints = [...this.unwritten];
		if (prints.length === 0) return;
		const { total, nextHorizon } = this.numbers;
		const before = total.value ?? 0;
		const after = before + prints.length;
		// At each half of the capacity, the half before the last begins to be pushed out.
		if (Math.floor((2 * after) / CAPACITY) > Math.floor((2 * before) / CAPACITY)) {
			await this.raiseHorizon(nextHorizon.value ?? 0);
			await nextHorizon.write(prints[prints.length - 1].received ?? 0);
		}
		await this.store.add(this.row, digestsOf(prints), CAPACITY);
		await total.write(after);
		this.unwritten = this.unwritten.slice(prints.length);
	}
}

function digestsOf(prints: Fingerprint[]): string[] {
	return [...new Set(prints.map(({ digest }) => digest))];
}

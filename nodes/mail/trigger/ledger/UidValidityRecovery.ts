import type { MailboxPlace } from '../../mailbox/mailbox';
import type { RowStore } from '../../store/rowStore';
import type { Clock } from '../clock';
import { type Fingerprint, Fingerprints } from './Fingerprints';
import { epochRow, folderRow } from './rowNames';
import { StoredNumber } from './rowNumbers';

/** A migration or restore can go on adding the old mail long after the folder is back. */
const WINDOW_SECONDS = 24 * 60 * 60;

/** Tells old mail from new after a UIDVALIDITY change. */
export class UidValidityRecovery {
	private constructor(
		private readonly former: Fingerprints,
		private readonly probedUpTo: StoredNumber,
		private readonly until: number,
		private readonly clock: Clock,
	) {}

	static async begin(store: RowStore, ended: MailboxPlace, clock: Clock): Promise<void> {
		const former = await StoredNumber.read(store, folderRow(ended, 'formerEpoch'));
		const endedPrints = await Fingerprints.load(store, ended, clock);
		// A folder that is recreated twice in a row still waits for the first one's mail.
		if (former.value === undefined || !endedPrints.isEmpty) {
			const superseded = former.value;
			await former.write(Number(ended.uidValidity));
			if (superseded !== undefined && superseded !== former.value) {
				await (await formerPrints(store, ended, superseded, clock)).discard();
			}
		}
		const until = await StoredNumber.read(store, folderRow(ended, 'recogniseUntil'));
		await until.write(Math.floor(clock.now() / 1000) + WINDOW_SECONDS);
		await (await StoredNumber.read(store, epochRow(ended, 'probed'))).clear();
	}

	static async load(
		store: RowStore,
		place: MailboxPlace,
		clock: Clock,
	): Promise<UidValidityRecovery | undefined> {
		const former = await StoredNumber.read(store, folderRow(place, 'formerEpoch'));
		if (former.value === undefined) return undefined;
		const until = await StoredNumber.read(store, folderRow(place, 'recogniseUntil'));
		return new UidValidityRecovery(
			await formerPrints(store, place, former.value, clock),
			await StoredNumber.read(store, epochRow(place, 'probed')),
			until.value ?? 0,
			clock,
		);
	}

	appliesTo(uid: string): boolean {
		return this.clock.now() < this.until * 1000 && Number(uid) > (this.probedUpTo.value ?? 0);
	}

	/** Calls `finish` with the old mail among `prints`, which are in ascending order. */
	async sort(prints: Fingerprint[], finish: (old: Fingerprint[]) => Promise<void>): Promise<void> {
		if (prints.length === 0) return;
		// A second probe would find what the first one added, and take new mail for old. Noting the
		// probe first turns a crash into a repeat instead.
		await this.probedUpTo.write(Number(prints[prints.length - 1].uid));
		await finish(await this.former.probe(prints));
		// Each old mail is excused once: a later identical copy is a new mail.
		await this.former.forget(prints);
	}
}

async function formerPrints(
	store: RowStore,
	place: MailboxPlace,
	epoch: number,
	clock: Clock,
): Promise<Fingerprints> {
	return await Fingerprints.load(store, { ...place, uidValidity: String(epoch) }, clock);
}

import type { Mailbox, MailboxPlace } from '../../mailbox/mailbox';
import type { RowStore } from '../../store/rowStore';
import type { Clock } from '../clock';
import { CursorProgress } from './CursorProgress';
import { Fingerprints } from './Fingerprints';
import { ListProgress } from './ListProgress';
import { MailRows } from './MailRows';
import type { FolderProgress } from './progress';
import { folderRow } from './rowNames';
import { StoredNumber } from './rowNumbers';
import { UidValidityRecovery } from './UidValidityRecovery';

/** All that the trigger remembers of one folder. */
export interface FolderLedger {
	/** Whether the mail from before the start point has been set apart. */
	readonly started: boolean;
	markStarted(): Promise<void>;
	readonly progress: FolderProgress;
	/** Only where UIDs can become invalid. */
	readonly fingerprints?: Fingerprints;
	/** Only for a while after they did. */
	readonly recognition?: UidValidityRecovery;
}

export async function openFolderLedger(
	store: RowStore,
	{ place, traits }: Pick<Mailbox, 'place' | 'traits'>,
	clock: Clock,
): Promise<FolderLedger> {
	const epoch = await StoredNumber.read(store, folderRow(place, 'epoch'));
	const uidValidity = Number(place.uidValidity);
	const start = { started: epoch.value !== undefined, markStarted: () => epoch.write(uidValidity) };
	if (!traits.ascendingUids) {
		return {
			...start,
			progress: new ListProgress(new MailRows(store, place), clock, !start.started),
		};
	}
	if (epoch.value !== undefined && epoch.value !== uidValidity) {
		const ended: MailboxPlace = { ...place, uidValidity: String(epoch.value) };
		await UidValidityRecovery.begin(store, ended, clock);
		await epoch.write(uidValidity);
		await (await CursorProgress.load(store, ended)).discard();
	}
	return {
		...start,
		progress: await CursorProgress.load(store, place),
		fingerprints: await Fingerprints.load(store, place, clock),
		recognition: await UidValidityRecovery.load(store, place, clock),
	};
}

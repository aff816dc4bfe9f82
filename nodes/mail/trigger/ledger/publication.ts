import type { MailboxPlace } from '../../mailbox/mailbox';
import type { RowStore } from '../../store/rowStore';
import type { Clock } from '../clock';
import { folderRow } from './rowNames';
import { StoredNumber } from './rowNumbers';

export interface FirstPublication {
	seconds: number;
	isNow: boolean;
	/** For a publication that was refused. */
	withdraw(): Promise<void>;
}

/** When this account and folder were first published. Needs no connection to the server. */
export async function firstPublication(
	store: RowStore,
	place: Omit<MailboxPlace, 'uidValidity'>,
	clock: Clock,
): Promise<FirstPublication> {
	const published = await StoredNumber.read(store, folderRow(place, 'published'));
	const isNow = published.value === undefined;
	const seconds = published.value ?? Math.floor(clock.now() / 1000);
	await published.write(seconds);
	return { seconds, isNow, withdraw: () => published.clear() };
}

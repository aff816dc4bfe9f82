import type { Store } from '../../store/Store';
import { type Deliveries, type KeyRow, KEYS, rowName, SWEPT } from './keyRows';

const FORMAT_1 = 'sent1/';

/** Format 1 told a row's state by the number of its values: claimed, sent, or sent in part. */
const STATES: KeyRow[] = [{ claim: 'format 1' }, { isSent: true }, { hasFormat1Parts: true }];

/**
 * Copies the keys of format 1 that have not expired, a sixteenth of a period at a time. The old
 * rows go only with the last write, so after a crash the migration simply starts again.
 */
export async function migrateKeys(store: Store, current: number): Promise<void> {
	const hasKeys = (await store.listFormat1(FORMAT_1, 1)).size > 0;
	for (const period of hasKeys ? [current - 1, current] : []) {
		for (const digit of '0123456789abcdef') {
			const old = await store.listFormat1(`${FORMAT_1}${period}/${digit}`);
			const rows = [...old]
				.filter(([, values]) => values.length > 0)
				.map(([name, { length }]) => [name.replace(FORMAT_1, KEYS), STATES[length - 1]] as const);
			if (rows.length === 0) continue;
			// Another execution may have finished the migration, and changed these rows since.
			await store.update(
				rows.map(([name]) => name),
				(present) => ({ set: rows.filter(([name]) => !present.has(name)) }),
			);
		}
	}
	await store.write({ set: [[SWEPT, current]], removeFormat1: [FORMAT_1] }, { [SWEPT]: undefined });
}

/**
 * Who got an email that format 1 sent in part. There, each further attempt and each recipient had
 * a row named by a hash, which can be found only once the key and the address are known.
 */
export async function format1Deliveries(
	store: Store,
	period: number,
	key: string,
	recipients: string[],
): Promise<Deliveries> {
	let last: KeyRow | undefined = { hasFormat1Parts: true };
	for (let attempt = 1; last?.hasFormat1Parts; attempt++) {
		last = await store.getOne<KeyRow>(rowName(period, key, attempt));
	}
	const nameOf = (address: string): string => rowName(period, key, address.toLowerCase());
	const rows = await store.get<KeyRow>(last?.isSent ? [] : recipients.map(nameOf));
	const rowOf = (address: string): KeyRow | undefined => rows.get(nameOf(address)) ?? last;
	return {
		accepted: recipients.filter((address) => rowOf(address)?.isSent),
		uncertain: recipients.filter((address) => rowOf(address)?.claim),
	};
}

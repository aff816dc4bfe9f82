import type { Store } from '../../store/Store';
import type { ReceiptRow } from './format';

/** Lets one execution take one batch, for as long as the trigger that made it owns the ledger. */
export type Claim = { receiptKey: string; ownerKey: string; token: string };

/**
 * The first call takes the batch. It returns false if another trigger has the ledger by now, which
 * delivers the emails itself. Later calls add to the receipt.
 */
export type NoteReceipt = (receipt: ReceiptRow) => Promise<boolean>;

export function receiptWriter(store: Store, { receiptKey, ownerKey, token }: Claim): NoteReceipt {
	let isTaken = false;
	return async (receipt) => {
		const expected = isTaken ? {} : { [ownerKey]: token };
		return (isTaken = await store.write({ set: [[receiptKey, receipt]] }, expected));
	};
}

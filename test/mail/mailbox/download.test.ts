import { inBatches } from '../../../nodes/mail/mailbox/download';

const MB = 1024 * 1024;

function batchLengths(sizes: number[], maxBytes = Infinity) {
	const entries = sizes.map((size, uid) => ({ uid: String(uid), size, flags: [] }));
	return [...inBatches(entries, { maxBytes })].map((batch) => batch.length);
}

test('a batch is bounded in bytes, and a larger mail goes alone', () => {
	expect(batchLengths([6 * MB, 6 * MB, 1, 25 * MB, 1, 1])).toEqual([2, 1, 1, 2]);
});

test('a batch is bounded in mails', () => {
	expect(batchLengths(Array(1200).fill(100))).toEqual([500, 500, 200]);
});

test('a body that is not downloaded takes no room', () => {
	expect(batchLengths([1, 25 * MB, 1], MB)).toEqual([3]);
});

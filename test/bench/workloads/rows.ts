import { Random } from './Random';

/** The items of a mail merge. */
export function generateRows(count: number, seed: string, lines = 20) {
	const random = new Random(`rows ${seed}`);
	return Array.from({ length: count }, (_, index) => ({
		json: {
			from: 'billing@example.com',
			to: `customer-${index}@example.com`,
			subject: `Invoice ${random.between(0, 1e6)}`,
			message: `Your invoice comes to ${random.between(1, 1000)} euros.\n`.repeat(lines),
		},
	}));
}

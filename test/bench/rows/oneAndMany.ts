import type { Contender } from '../row';

/** The same work for one item and for the row's size, which shows the fixed cost and the rest. */
export function oneAndMany(name: string, measure: Contender['measure']): Contender[] {
	return [
		{ name: `${name}, 1`, measure: (lab) => measure(lab, 1) },
		{ name: `${name}, all`, measure },
	];
}

/** The groups are in the order in which each key first appears. */
export function groupBy<T, Key>(values: T[], keyOf: (value: T) => Key): T[][] {
	const groups = new Map<Key, T[]>();
	for (const value of values) {
		const key = keyOf(value);
		if (groups.has(key)) groups.get(key)!.push(value);
		else groups.set(key, [value]);
	}
	return [...groups.values()];
}

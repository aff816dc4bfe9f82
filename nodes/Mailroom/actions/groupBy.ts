/** The groups are in the order in which each key first appears. */
export function groupBy<T>(values: T[], keyOf: (value: T) => unknown): T[][] {
	const groups = new Map<unknown, T[]>();
	for (const value of values) {
		const key = keyOf(value);
		if (groups.has(key)) groups.get(key)!.push(value);
		else groups.set(key, [value]);
	}
	return [...groups.values()];
}

export function byAccountAnd<T extends { connection: object }>(
	items: T[],
	keyOf: (item: T) => string,
): T[][] {
	return groupBy(items, ({ connection }) => connection).flatMap((group) => groupBy(group, keyOf));
}

/** Each with its angle brackets, which some senders leave out. */
export function parseMessageIds(value: string): string[] {
	const bracketed = value.match(/<[^<>]+>/g);
	if (bracketed) return bracketed.map((id) => id.replace(/\s/g, '')).filter((id) => id !== '<>');
	const words = value.split(/[\s,<>]+/).filter(Boolean);
	return words.filter((word) => words.length === 1 || word.includes('@')).map((id) => `<${id}>`);
}

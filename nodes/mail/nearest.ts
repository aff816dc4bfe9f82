import { distance } from 'fastest-levenshtein';

const letters = (word: string): string => [...word].sort().join('');

/**
 * The name of which `typed` is likely a misspelling: another case, swapped letters, or one letter
 * off (two in a long name). A name of three letters is one letter from too many real ones.
 */
export function nearest(typed: string, names: Iterable<string>): string | undefined {
	const bare = (word: string): string => word.toLowerCase().replace(/[\s_-]/g, '');
	const word = bare(typed);
	const [best] = [...names]
		.map((name) => ({ name, known: bare(name), edits: distance(word, bare(name)) }))
		.filter(({ known, edits }) => {
			const length = Math.max(word.length, known.length);
			const allowed = length >= 9 ? 2 : Number(length >= 4);
			return edits <= allowed || (edits === 2 && letters(word) === letters(known));
		})
		.sort((a, b) => a.edits - b.edits || distance(typed, a.name) - distance(typed, b.name));
	return best?.name;
}

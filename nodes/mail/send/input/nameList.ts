import { MailError } from '../../errors/MailError';
import { requireText } from './text';

const MAX_NAMES = 1000;
const MAX_SEPARATORS_IN_NAME = 8;

/**
 * Finds each entry of an array, or of a list with commas, semicolons or line breaks. A name may
 * itself hold commas, so the longest run of pieces that `find` knows wins.
 */
export async function findNamed<T>(
	value: unknown,
	find: (name: string) => Promise<T | undefined>,
	missing: (name: string) => Error,
): Promise<T[]> {
	// Pieces stand at the even places, and their separators between them.
	const lists = [value].flat().map((entry) => requireText(entry, 'Attachments').split(/([,;\n])/));
	if (lists.flat().length > 2 * MAX_NAMES) {
		throw new MailError('INVALID_INPUT', `'Attachments' names more than ${MAX_NAMES} files`, {
			advice: 'Pack them into an archive, or send several emails.',
		});
	}
	const found: T[] = [];
	for (const pieces of lists) {
		for (let start = 0; start < pieces.length; start += 2) {
			if (pieces[start].trim() === '') continue;
			let end = Math.min(start + 2 * MAX_SEPARATORS_IN_NAME, pieces.length - 1);
			let match: T | undefined;
			while (!(match = await find(nameOf(pieces.slice(start, end + 1))))) {
				if (end === start) throw missing(pieces[start].trim());
				end -= 2;
			}
			found.push(match);
			start = end;
		}
	}
	return found;
}

function nameOf(pieces: string[]): string {
	return pieces
		.join('')
		.trim()
		.replace(/^"(.*)"$/, '$1');
}

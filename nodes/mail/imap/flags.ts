import { MailError } from '../errors';
import { nearest } from '../nearest';

export const SEEN = '\\Seen';
export const DELETED = '\\Deleted';
export const DRAFT = '\\Draft';
export const RECENT = '\\Recent';

const SYSTEM_FLAGS = [SEEN, '\\Answered', '\\Flagged', DELETED, DRAFT];
const ATOM = /^[^\0- \x7f-\uffff(){%*"\\\]]+$/;

function bareName(typed: string): string {
	return typed.replace(/^\\+/, '').toLowerCase();
}

/** The system flag that is meant, in any case and with or without its backslash. */
export function systemFlag(typed: string): string | undefined {
	return SYSTEM_FLAGS.find((flag) => bareName(flag) === bareName(typed));
}

const FLAG_NAMES = new Map([
	...SYSTEM_FLAGS.map((flag) => [bareName(flag), { flag, isSet: true }] as const),
	['read', { flag: SEEN, isSet: true }],
	['unread', { flag: SEEN, isSet: false }],
	['unseen', { flag: SEEN, isSet: false }],
	['unflagged', { flag: '\\Flagged', isSet: false }],
	['unanswered', { flag: '\\Answered', isSet: false }],
	['starred', { flag: '\\Flagged', isSet: true }],
	['unstarred', { flag: '\\Flagged', isSet: false }],
	['replied', { flag: '\\Answered', isSet: true }],
	['recent', { flag: RECENT, isSet: true }],
]);

/** Short forms, which are too far from their flag to count as misspelt. */
const SHORT_FORMS = new Map([
	['flag', 'flagged'],
	['star', 'flagged'],
	['answer', 'answered'],
	['reply', 'answered'],
]);
/** Those of mail programs, such as $Forwarded, and real words that are one letter from a flag's name. */
const OWN_KEYWORD = /^\$|^(ready|red|lead|started|resent)$/i;

/** A system flag, a word such as `Unread` for its state, or else a keyword. */
function readFlag(word: string): { flag: string; isSet: boolean } {
	const known = FLAG_NAMES.get(bareName(word));
	if (known) return known;
	// As a keyword, `Flaged` would match no email, and so Without Flags would spare none.
	const meant = SHORT_FORMS.get(word.toLowerCase()) ?? nearest(word, FLAG_NAMES.keys());
	if (meant && !OWN_KEYWORD.test(word)) {
		const name = systemFlag(meant)?.slice(1) ?? meant;
		throw new MailError('INVALID_INPUT', `"${word}" is not a flag. The nearest is "${name}"`, {
			advice: `Correct it. A keyword of your own must differ more from a flag's name, or begin with $.`,
		});
	}
	if (ATOM.test(word)) return { flag: word, isSet: true };
	throw new MailError('INVALID_INPUT', `"${word}" is not a flag or keyword that can be set`, {
		advice: `Use Read, Unread, ${SYSTEM_FLAGS.join(', ')}, or one word of ASCII letters and digits, such as To_do. Put commas between several.`,
	});
}

/** `\Seen $Paid` is two flags. `To do` is neither two keywords nor one, so it stays whole, to be refused. */
function wordsOf(entry: string): string[] {
	const words = entry.trim().split(/\s+/);
	const areClear = words.every((word) => word.startsWith('$') || FLAG_NAMES.has(bareName(word)));
	return areClear ? words : [entry.trim()];
}

/**
 * Reads two typed lists: the flags that an email is to have, and those that it is not to have.
 * `Read` is `\Seen`, and a word such as `Unread` stands for its flag in the other list.
 */
export function resolveFlags(
	typedWith: string[],
	typedWithout: string[] = [],
): Record<'present' | 'absent', string[]> {
	const [present, absent]: string[][] = [[], []];
	const withWords = typedWith.flatMap(wordsOf);
	for (const [index, word] of [...withWords, ...typedWithout.flatMap(wordsOf)].entries()) {
		const { flag, isSet } = readFlag(word);
		const [own, opposite] =
			isSet === index < withWords.length ? [present, absent] : [absent, present];
		if (hasFlag(opposite, flag)) {
			throw new MailError('INVALID_INPUT', `An email cannot both have and lack ${flag}`, {
				advice: `Remove "${word}" or its opposite.`,
			});
		}
		if (!hasFlag(own, flag)) own.push(flag);
	}
	return { present, absent };
}

export function hasFlag(flags: string[], flag: string): boolean {
	return flags.some((own) => own.toLowerCase() === flag.toLowerCase());
}

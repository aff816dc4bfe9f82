import { MailError } from '../errors';
import { nearest } from '../nearest';

export const SEEN = '\\Seen';
export const DELETED = '\\Deleted';
export const DRAFT = '\\Draft';
export const RECENT = '\\Recent';

const SYSTEM_FLAGS = [SEEN, '\\Answered', '\\Flagged', DELETED, DRAFT];
const ATOM = /^[^\0- \x7f-\uffff(){%*"\\\]]+$/;

/** The system flag that is meant, in any case and with or without its backslash. */
export function systemFlag(typed: string): string | undefined {
	const bare = typed.replace(/^\\+/, '').toLowerCase();
	return SYSTEM_FLAGS.find((flag) => flag.slice(1).toLowerCase() === bare);
}

/** A system flag, or else a keyword. */
export function parseFlag(typed: string): string {
	const text = typed.trim();
	const flag = systemFlag(text);
	if (flag) return flag;
	// No keyword of a mail program that begins with `$`, such as $Forwarded, is a misspelt flag.
	const meant = text.startsWith('$') ? undefined : misspeltFlag(text);
	if (meant) {
		throw new MailError('INVALID_INPUT', `"${text}" is not a flag. The nearest is "${meant}"`, {
			advice: `Correct it. A keyword of your own must differ more from a flag's name, or begin with $.`,
		});
	}
	if (ATOM.test(text)) return text;
	throw new MailError('INVALID_INPUT', `"${text}" is not a flag or keyword that can be set`, {
		advice: `Use Read, Unread, ${SYSTEM_FLAGS.join(', ')}, or one word of ASCII letters and digits, such as To_do. Put commas between several.`,
	});
}

/** Flags as the server spells them, each once. */
export interface FlagStates {
	present: string[];
	absent: string[];
}

const STATE_WORDS = new Map([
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
	['flag', 'Flagged'],
	['star', 'Flagged'],
	['answer', 'Answered'],
	['reply', 'Answered'],
]);
/** Real words that are one letter from a flag's name, and that people use as keywords. */
const OWN_WORDS = /^(ready|red|lead|started|resent)$/i;

/** As a keyword, `Flaged` would match no email, and so Without Flags would spare none. */
function misspeltFlag(typed: string): string | undefined {
	if (OWN_WORDS.test(typed)) return undefined;
	const names = [...SYSTEM_FLAGS.map((flag) => flag.slice(1)), ...STATE_WORDS.keys()];
	const others = names.filter((name) => name.toLowerCase() !== typed.toLowerCase());
	return SHORT_FORMS.get(typed.toLowerCase()) ?? nearest(typed, others);
}

/** `\Seen $Paid` is two flags. `To do` is neither two keywords nor one, so it stays whole, to be refused. */
function wordsOf(entry: string): string[] {
	const words = entry.trim().split(/\s+/);
	const isClear = (word: string): boolean =>
		word.startsWith('$') || STATE_WORDS.has(word.toLowerCase()) || systemFlag(word) !== undefined;
	return words.every(isClear) ? words : [entry];
}

/**
 * Reads two typed lists: the flags that an email is to have, and those that it is not to have.
 * `Read` is `\Seen`, and a word such as `Unread` stands for its flag in the other list.
 */
export function resolveFlags(typedWith: string[], typedWithout: string[] = []): FlagStates {
	const states = new Map<string, { flag: string; isSet: boolean }>();
	const withWords = typedWith.flatMap(wordsOf);
	for (const [index, typed] of [...withWords, ...typedWithout.flatMap(wordsOf)].entries()) {
		const word = typed.trim().replace(/^\\+/, '').toLowerCase();
		const meant = STATE_WORDS.get(word) ?? { flag: parseFlag(typed), isSet: true };
		const isSet = meant.isSet === index < withWords.length;
		const earlier = states.get(meant.flag.toLowerCase());
		if (earlier && earlier.isSet !== isSet) {
			throw new MailError('INVALID_INPUT', `An email cannot both have and lack ${meant.flag}`, {
				advice: `Remove "${typed.trim()}" or its opposite.`,
			});
		}
		states.set(meant.flag.toLowerCase(), earlier ?? { flag: meant.flag, isSet });
	}
	const flags = (wanted: boolean): string[] =>
		[...states.values()].filter(({ isSet }) => isSet === wanted).map(({ flag }) => flag);
	return { present: flags(true), absent: flags(false) };
}

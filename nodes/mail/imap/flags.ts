import { MailError } from '../errors';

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
	if (ATOM.test(text)) return text;
	throw new MailError('INVALID_INPUT', `"${text}" is not a flag or keyword that can be set`, {
		advice: `Use Read, Unread, ${SYSTEM_FLAGS.join(', ')}, or one word of ASCII letters and digits, such as $Invoice.`,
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
	['recent', { flag: RECENT, isSet: true }],
]);

/**
 * Reads two typed lists: the flags that an email is to have, and those that it is not to have.
 * `Read` is `\Seen`, and a word such as `Unread` stands for its flag in the other list.
 */
export function resolveFlags(typedWith: string[], typedWithout: string[] = []): FlagStates {
	const states = new Map<string, { flag: string; isSet: boolean }>();
	for (const [index, typed] of [...typedWith, ...typedWithout].entries()) {
		const word = typed.trim().replace(/^\\+/, '').toLowerCase();
		const meant = STATE_WORDS.get(word) ?? { flag: parseFlag(typed), isSet: true };
		const isSet = meant.isSet === index < typedWith.length;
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

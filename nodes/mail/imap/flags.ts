import { MailError } from '../errors';

export const SEEN = '\\Seen';
export const DELETED = '\\Deleted';
export const DRAFT = '\\Draft';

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
		advice: `Use ${SYSTEM_FLAGS.join(', ')}, or one word of ASCII letters and digits, such as $Invoice.`,
	});
}

import { MailError } from '../../errors/MailError';

export const SEEN = '\\Seen';
export const DELETED = '\\Deleted';
export const DRAFT = '\\Draft';

const SYSTEM_FLAGS = [SEEN, '\\Answered', '\\Flagged', DELETED, DRAFT];
const ATOM = /^[^\0- \x7f-\uffff(){%*"\\\]]+$/;

/** A system flag in any case, with or without its backslash, or else a keyword. */
export function parseFlag(typed: string): string {
	const text = typed.trim();
	const bare = text.replace(/^\\+/, '').toLowerCase();
	const systemFlag = SYSTEM_FLAGS.find((flag) => flag.slice(1).toLowerCase() === bare);
	if (systemFlag) return systemFlag;
	if (ATOM.test(text)) return text;
	throw new MailError('INVALID_INPUT', `"${text}" is not a flag or keyword that can be set`, {
		advice: `Use ${SYSTEM_FLAGS.join(', ')}, or one word of ASCII letters and digits, such as $Invoice.`,
	});
}

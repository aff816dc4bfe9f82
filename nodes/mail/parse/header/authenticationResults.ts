export interface CheckResult {
	/** Such as `spf`, in lower case as the result is. */
	method: string;
	result: string;
	/** Such as `smtp.mailfrom`. A property that is given twice is empty. */
	properties: Map<string, string>;
}

export interface AuthenticationResults {
	/** The server's name in lower case, or empty where the header begins with a result. */
	checker: string;
	results: CheckResult[];
}

/** A name, and a value that may hold quoted strings, as `"a b"@example.com` does. */
const PAIR = /(?<!\S)([\w.-]+)(?: ?\/ ?\d+)? ?= ?((?:"(?:\\.|[^"\\])*"|[^\s"])*)/g;
const TOKEN = /\\.|["();]|[^\\"();]+/gs;
/** Real ones are below 2 KB. */
const MAX_LENGTH = 16 * 1024;

/**
 * Reads one Authentication-Results header (RFC 8601, section 2.2). A sender's address can make it
 * malformed. Then only a failure of DMARC counts, so that a forger cannot hide it that way.
 */
export function readAuthenticationResults(value: string): AuthenticationResults {
	const { clauses, isWhole } = splitClauses(value.slice(0, MAX_LENGTH));
	const isNamed = !clauses[0].includes('=');
	const checker = isNamed ? clauses[0].split(' ')[0].replaceAll('"', '').toLowerCase() : '';
	const isSound = isWhole && value.length <= MAX_LENGTH;
	const believed = isSound ? clauses : (/\bdmarc=fail\b/i.exec(value) ?? []);
	return { checker, results: believed.flatMap(readResult) };
}

/** Cuts at each `;` outside quotes and comments, and drops the comments, which may be nested. */
function splitClauses(value: string): { clauses: string[]; isWhole: boolean } {
	const clauses = [''];
	let depth = 0;
	let isQuoted = false;
	let quotesInComments = 0;
	let isWhole = true;
	for (const [token] of value.matchAll(TOKEN)) {
		if (!isQuoted && (token === '(' || token === ')')) {
			depth += token === '(' ? 1 : -1;
			// Servers repeat the sender's address in a comment, which a `)` in its quotes would end early.
			isWhole &&= depth > 0 || (depth === 0 && quotesInComments % 2 === 0);
			clauses[clauses.length - 1] += ' ';
		} else if (depth > 0) quotesInComments += Number(token === '"');
		else if (token === ';' && !isQuoted) clauses.push('');
		else {
			if (token === '"') isQuoted = !isQuoted;
			clauses[clauses.length - 1] += token;
		}
	}
	return {
		clauses: clauses.map((clause) => clause.replace(/\s+/g, ' ').trim()),
		isWhole: isWhole && depth === 0 && !isQuoted,
	};
}

function readResult(clause: string): CheckResult[] {
	const [first, ...rest] = clause.toLowerCase().matchAll(PAIR);
	if (first?.index !== 0) return [];
	const properties = new Map<string, string>();
	for (const [, name, value] of rest) {
		properties.set(name, properties.has(name) ? '' : value.replaceAll('"', ''));
	}
	return [{ method: first[1], result: first[2], properties }];
}

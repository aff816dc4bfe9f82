import type * as Tldts from 'tldts';

import { domainOf } from '../../address';
import type { MessageHead } from '../../message';
import type { TrustedChecker } from '../../net/account';

export interface SenderCheck {
	/** Whether the email comes from the domain of its From address. */
	result: 'pass' | 'fail' | 'unknown';
	/** The server's own word for each check, such as `pass` or `softfail`, or empty. */
	spf: string;
	dkim: string;
	dmarc: string;
	checkedBy: string;
}

interface CheckResult {
	/** Such as `spf`, in lower case as the result is. */
	method: string;
	result: string;
	/** Such as `smtp.mailfrom`. A property that is given twice is empty. */
	properties: Map<string, string>;
}

/** One Authentication-Results header. */
interface Report {
	/** The server's name in lower case, or empty where the header begins with a result. */
	checker: string;
	results: CheckResult[];
	/** No sender can have written it. */
	isOwn: boolean;
}

/** A name, and a value that may hold quoted strings, as `"a b"@example.com` does. */
const PAIR = /(?<!\S)([\w.-]+)(?: ?\/ ?\d+)? ?= ?((?:"(?:\\.|[^"\\])*"|[^\s"])*)/g;
const TOKEN = /\\.|["();]|[^\\"();]+/gs;
/** Real ones are below 2 KB. */
const MAX_LENGTH = 16 * 1024;
const METHODS = ['spf', 'dkim', 'dmarc'];
/** What is shown for a header without a server's name, which Microsoft's servers may write. */
const UNNAMED = '(unnamed)';
/** A Received line for the last step, from the server into the mailbox. */
const LOCAL_DELIVERY = /\bwith LMTP/i;

/** Reads the verdict of the mailbox's own server (RFC 8601), and checks nothing itself. */
export function senderCheck(head: MessageHead, checker?: TrustedChecker): SenderCheck {
	const domain = fromDomain(head);
	const reports = checker ? trustedReports(head, checker) : [];
	const own = reports.filter(({ isOwn }) => isOwn);
	const ownChecks = METHODS.flatMap(
		(name) => own.map(({ results }) => checksOf(name, results)).find(({ length }) => length) ?? [],
	);
	const checks = [...failuresIn(reports, domain), ...ownChecks];
	const [spf, dkim, dmarc] = METHODS.map((name) => checksOf(name, checks));
	return {
		result: judge(domain, checks),
		spf: (spf.find((result) => result.properties.has('smtp.mailfrom')) ?? spf[0])?.result ?? '',
		dkim: (dkim.find(isPass) ?? dkim[0])?.result ?? '',
		dmarc: (dmarc.find((result) => !isPass(result)) ?? dmarc[0])?.result ?? '',
		checkedBy: reports.length > 0 ? reports[0].checker || UNNAMED : '',
	};
}

/**
 * The headers under a trusted name. A sender can write one, but only below the server's own. So the
 * topmost is the server's, and so are those above the Received line of the email's arrival. A
 * server that `writesSeveral` puts them below that line, so there they count down to the next one.
 */
function trustedReports(
	{ headers }: MessageHead,
	{ names, writesSeveral }: TrustedChecker,
): Report[] {
	const arrival = headers.findIndex(
		({ name, value }) => name === 'received' && !LOCAL_DELIVERY.test(value),
	);
	const topmost = headers.findIndex(({ name }) => name === 'authentication-results');
	const isTrusted = (checker: string): boolean =>
		names.some((name) =>
			name.startsWith('*.') ? checker.endsWith(name.slice(1)) : checker === name,
		);
	const reports: Report[] = [];
	let isOwn = true;
	for (const [index, { name, value }] of headers.entries()) {
		if (reports.length > 0 && (writesSeveral ? name === 'received' : index >= arrival))
			isOwn = false;
		const report = name === 'authentication-results' && readReport(value, isOwn);
		// Without a name, only its place at the top shows that a header is the server's.
		if (report && isTrusted(report.checker) && (report.checker || index === topmost))
			reports.push(report);
	}
	return reports;
}

/**
 * A failure counts wherever it stands, as a sender gains nothing by forging one. Only a pass above
 * it excuses one of SPF or DKIM: if that pass is the sender's, so is the failure below it.
 */
function failuresIn(reports: Report[], domain: string): CheckResult[] {
	const decisive = reports.find(({ results }) => judge(domain, results) !== 'unknown');
	const isFailed = decisive && judge(domain, decisive.results) === 'fail';
	return reports.flatMap((report) =>
		report.results.filter(
			({ method, result }) =>
				result === 'fail' && (method === 'dmarc' || (isFailed && report === decisive)),
		),
	);
}

function checksOf(name: string, checks: CheckResult[]): CheckResult[] {
	return checks.filter(({ method }) => method === name);
}

/** Empty unless there is exactly one From address: mail programs differ in which of several they show. */
function fromDomain({ headers, addresses: { from } }: MessageHead): string {
	const isSingle = from.length === 1 && headers.filter(({ name }) => name === 'from').length === 1;
	return isSingle && from[0].address.split('@').length === 2
		? domainOf(from[0].address.replace(/\.$/, ''))
		: '';
}

function judge(domain: string, checks: CheckResult[]): SenderCheck['result'] {
	const [spf, dkim, dmarc] = METHODS.map((name) => checksOf(name, checks));
	if (dmarc.some(({ result }) => result === 'fail')) return 'fail';
	if (!domain) return 'unknown';
	const isAbout = (name = ''): boolean => isAligned(domainOf(name.replace(/\.$/, '')), domain);
	const isDmarcPass = (check: CheckResult): boolean =>
		isPass(check) && isAbout(check.properties.get('header.from') ?? domain);
	if (dmarc.length > 0 && dmarc.every(isDmarcPass)) return 'pass';

	const aligned = [
		...spf.filter(({ properties }) => isAbout(properties.get('smtp.mailfrom'))),
		...dkim.filter(({ properties }) =>
			isAbout(properties.get('header.d') ?? properties.get('header.i')),
		),
	];
	if (aligned.some(isPass)) return 'pass';
	return aligned.some(({ result }) => result === 'fail') ? 'fail' : 'unknown';
}

function isPass({ result }: CheckResult): boolean {
	return result === 'pass';
}

/** DMARC's relaxed alignment (RFC 7489, section 3.1): both are of one registered domain. */
function isAligned(checked: string, from: string): boolean {
	if (checked === from) return true;
	if (!checked) return false;
	// eslint-disable-next-line @typescript-eslint/no-require-imports -- the list of suffixes is large and seldom needed
	const { getDomain } = require('tldts') as typeof Tldts;
	const [left, right] = [checked, from].map((name) =>
		getDomain(name, { allowPrivateDomains: true }),
	);
	return left !== null && left === right;
}

/**
 * Reads one Authentication-Results header (RFC 8601, section 2.2). A sender's address can make it
 * malformed. Then only a failure of DMARC counts, so that a forger cannot hide it that way.
 */
function readReport(value: string, isOwn: boolean): Report {
	const { clauses, isWhole } = splitClauses(value.slice(0, MAX_LENGTH));
	const isNamed = !clauses[0].includes('=');
	const checker = isNamed ? clauses[0].split(' ')[0].replaceAll('"', '').toLowerCase() : '';
	const isSound = isWhole && value.length <= MAX_LENGTH;
	const believed = isSound ? clauses : (/\bdmarc=fail\b/i.exec(value) ?? []);
	return { checker, results: believed.flatMap(readResult), isOwn };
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

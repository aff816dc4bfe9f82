import iconv from 'iconv-lite';

export type Argument = string | Buffer | Argument[];

export interface Command {
	tag: string;
	/** In upper case, such as `SELECT` or `UID FETCH`. */
	name: string;
	args: Argument[];
	/** Without its tag, and with each literal as `{size}`. */
	line: string;
}

const TOKEN = /"((?:[^"\\]|\\.)*)"|\{\d+\+?\}|[()]|[^\s()]+/g;

export function parseCommand(text: string, literals: Buffer[]): Command {
	const lists: Argument[][] = [[]];
	for (const [token, quoted] of text.matchAll(TOKEN)) {
		const list = lists.at(-1)!;
		if (quoted !== undefined) list.push(quoted.replace(/\\(.)/g, '$1'));
		else if (token === '(') list.push(lists[lists.push([]) - 1]);
		else if (token === ')') lists.pop();
		else list.push(token.startsWith('{') ? literals.shift()! : token);
	}
	const [tag = '', ...args] = lists[0];
	let name = String(args.shift()).toUpperCase();
	if (name === 'UID') name += ` ${String(args.shift()).toUpperCase()}`;
	return { tag: String(tag), name, args, line: text.slice(String(tag).length + 1) };
}

/** `*` is the highest UID, so `n:*` holds the last mail whatever n is. */
export function inSet(set: Argument, highest: number) {
	const ranges = String(set)
		.split(',')
		.map((range) => range.split(':').map((end) => (end === '*' ? highest : Number(end))))
		.map((ends) => [Math.min(...ends), Math.max(...ends)]);
	return (uid: number) => ranges.some(([low, high]) => uid >= low && uid <= high);
}

export function readPath(argument: Argument) {
	const path = iconv.decode(Buffer.from(String(argument)), 'utf-7-imap');
	return path.toUpperCase() === 'INBOX' ? 'INBOX' : path;
}

export function writePath(path: string) {
	return JSON.stringify(Buffer.from(iconv.encode(path, 'utf-7-imap')).toString());
}

export function writeDate(date: Date) {
	const [, day, month, year, time] = date.toUTCString().split(' ');
	return `"${day}-${month}-${year} ${time} +0000"`;
}

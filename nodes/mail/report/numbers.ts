import { MailError } from '../errors';

/** The decimal separator. The other of the two may then group the thousands. */
type Point = '.' | ',';

/** A cell's number, in decimal digits, so that sums are exact. */
export interface Decimal {
	/** The value is `digits` divided by ten to the power of `scale`. */
	digits: bigint;
	scale: number;
	/** The separator of thousands, if the cell has one. */
	group: string;
	/** A currency or unit before and after the number, with its space. */
	prefix: string;
	suffix: string;
}

const MAX_CHARACTERS = 80;
/** A sign or an accountant's brackets, and a currency or unit, around the digits. */
const AMOUNT =
	/^(\(|[-−–+])? ?([A-Z]{0,2}\p{Sc} ?|[A-Z]{3} ?)?([-−–])?([\d.,'’ ]*\d)( ?(?:\p{Sc}|%|\p{L}{1,4}))?([)-])?$/u;
/** Thousands stand in threes, or in twos and a three as in India. */
const DIGITS: Record<Point, RegExp> = {
	'.': /^(\d*|[1-9]\d{0,2}([,'’ ])(?:\d{3}\2)*\d{3}|[1-9]\d?(,)(?:\d\d,)+\d{3})(?:\.(\d+))?$/,
	',': /^(\d*|[1-9]\d{0,2}([.'’ ])(?:\d{3}\2)*\d{3})()(?:,(\d+))?$/,
};
/** As JavaScript writes any number, and a spreadsheet a very large or small one. */
const SCIENTIFIC = /^(-?\d+)(?:\.(\d+))?(?:e([+-]\d{1,3}))?$/i;
/** No-break spaces and full-width digits, which have twins in ASCII. */
const LOOK_ALIKES = /[\xa0\u2000-\u200a\u202f\u205f\u3000\uff01-\uff5e]/g;
const CURRENCY_CODES = new Set(Intl.supportedValuesOf('currency'));
/** Spreadsheets write a dash for nothing. */
const BLANK = /^\s*(?:[-–—]\s*)?$/;

const isCurrency = (unit: string): boolean =>
	/\p{Sc}/u.test(unit) || CURRENCY_CODES.has(unit.trim());
const unitOf = (number?: Decimal): string => (number ? (number.prefix + number.suffix).trim() : '');

function readScientific(text: string): Decimal | undefined {
	const [, whole, fraction = '', exponent = 0] = SCIENTIFIC.exec(text) ?? [];
	if (!whole) return undefined;
	const scale = fraction.length - Number(exponent);
	const digits = BigInt(whole + fraction + '0'.repeat(Math.max(-scale, 0)));
	return { digits, scale: Math.max(scale, 0), group: '', prefix: '', suffix: '' };
}

function readDecimal(value: unknown, point: Point): Decimal | undefined {
	if (typeof value === 'number') return readScientific(String(value));
	if (typeof value !== 'string' || value.length > MAX_CHARACTERS) return undefined;
	const text = value.trim().replace(LOOK_ALIKES, (one) => one.normalize('NFKC'));
	if (/\de[+-]\d/i.test(text)) return readScientific(text.replace(point, '.'));
	const amount = AMOUNT.exec(text);
	const parts = amount && DIGITS[point].exec(amount[4]);
	if (!parts) return undefined;
	const [, open = '', prefix = '', inner = '', , suffix = '', close = ''] = amount;
	const sign = open + inner + close;
	if (!/^([-−–+]?|\(\))$/.test(sign) || (prefix && !isCurrency(prefix))) return undefined;
	const [, whole, threes, twos, fraction = ''] = parts;
	const digits = BigInt(whole.replace(/\D/g, '') + fraction);
	const isNegative = sign !== '' && sign !== '+';
	const group = threes ?? twos ?? '';
	return { digits: isNegative ? -digits : digits, scale: fraction.length, group, prefix, suffix };
}

/** `007` is a code, though it can be added up. */
export function isNumber(text: string): boolean {
	return !/^0\d/.test(text) && Boolean(readDecimal(text, '.') ?? readDecimal(text, ','));
}

/** The sum, written as the column writes its numbers. */
function sumOf(cells: Array<Decimal | undefined>, point: Point): string {
	const numbers = cells.filter((number) => number !== undefined);
	const scale = numbers.reduce((most, number) => Math.max(most, number.scale), 0);
	let sum = 0n;
	for (const number of numbers) sum += number.digits * 10n ** BigInt(scale - number.scale);
	const digits = String(sum < 0n ? -sum : sum).padStart(scale + 1, '0');
	const group = numbers.find((number) => number.group)?.group ?? '';
	const whole = digits.slice(0, digits.length - scale).replace(/\B(?=(\d{3})+$)/g, group);
	const fraction = scale > 0 ? point + digits.slice(-scale) : '';
	const { prefix = '', suffix = '' } = numbers.find(unitOf) ?? {};
	return `${sum < 0n ? '-' : ''}${prefix}${whole}${fraction}${suffix}`;
}

export interface Total {
	text: string;
	/** For the editor, where a sheet's own total seems to have come in as the last row. */
	hint?: string;
	/** By row. A blank cell has none, and no cell has one where the separator stays unknown. */
	numbers: Array<Decimal | undefined>;
}

/**
 * Adds up a column. Its decimal separator is the one under which every cell is a number. Where both
 * fit and would print different sums, this throws. `items` are the rows' numbers, for errors.
 */
export function totalOf(values: unknown[], field: string, items: number[]): Total {
	const filled = [...values.keys()].filter((row) => !BLANK.test(String(values[row] ?? '')));
	const shown = (row: number): string => JSON.stringify(values[row]).slice(0, MAX_CHARACTERS);
	const refuse = (row: number, problem: string, advice: string): never => {
		throw new MailError('INVALID_INPUT', `${shown(row)} in the field "${field}" ${problem}`, {
			advice: `${advice}, or take the field out of 'Totals'.`,
			details: { item: items[row] },
		});
	};
	const convert = 'Make the values numbers with an Edit Fields node';

	const dot = values.map((value) => readDecimal(value, '.'));
	const comma = values.map((value, row) =>
		typeof value === 'string' ? readDecimal(value, ',') : dot[row],
	);
	const stray = filled.find((row) => !dot[row] && !comma[row]);
	if (stray !== undefined) refuse(stray, 'is not a number', 'Correct it');
	const [notDot, notComma] = [dot, comma].map((reading) => filled.find((row) => !reading[row]));
	if (notDot !== undefined && notComma !== undefined) {
		const problem = `has another decimal separator than ${shown(Math.min(notDot, notComma))}`;
		refuse(Math.max(notDot, notComma), problem, convert);
	}

	const [numbers, point] = notDot === undefined ? [dot, '.' as const] : [comma, ',' as const];
	const unitRow = filled.find((row) => unitOf(numbers[row])) ?? 0;
	const unit = unitOf(numbers[unitRow]);
	// A bare 300 among dollars is dollars, but among "5k" it is not thousands.
	const allowed = isCurrency(unit) ? [unit, ''] : [unit];
	const odd = filled.find((row) => numbers[row]!.digits && !allowed.includes(unitOf(numbers[row])));
	if (odd !== undefined) refuse(odd, `has another unit than ${shown(unitRow)}`, 'Use one unit');

	const text = sumOf(numbers, point);
	const last = numbers[filled.at(-1) ?? 0];
	const endsInSum =
		filled.length > 3 && Boolean(last?.digits) && sumOf([last, last], point) === text;
	const hint = endsInSum
		? `The last row's "${field}" is the sum of the rows above. If that row is a total, filter it out`
		: undefined;
	const unclear = filled.find((row) => dot[row]?.scale !== comma[row]?.scale);
	if ((notDot ?? notComma) !== undefined || unclear === undefined) return { text, hint, numbers };
	if (text === sumOf(comma, ',')) return { text, hint, numbers: [] };
	return refuse(unclear, 'can mean thousands or decimals, and no other row tells which', convert);
}

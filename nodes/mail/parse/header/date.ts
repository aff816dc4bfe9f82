/** The first three letters, in English and in the languages that old mailers wrote dates in. */
const MONTHS = [
	/^(jan|ene|gen)/,
	/^(feb|f[eé]v)/,
	/^(mar|mär|mrz|mrt)/,
	/^(apr|avr|abr)/,
	/^(ma[yig]|mei)/,
	/^(jun|juin|giu)/,
	/^(jul|juil|lug)/,
	/^(aug|ao[uû]|ago)/,
	/^(sep|set)/,
	/^(o[ck]t|ott|out)/,
	/^nov/,
	/^(d[eé]c|dez|dic)/,
];

/** Hours east of UTC. Any other name counts as UTC, as RFC 5322 section 4.3 asks. */
const ZONES = new Map(
	Object.entries({
		...{ est: -5, edt: -4, cst: -6, cdt: -5, mst: -7, mdt: -6, pst: -8, pdt: -7 },
		...{ akst: -9, akdt: -8, hst: -10, ast: -4, adt: -3, nst: -3.5, ndt: -2.5, brt: -3 },
		...{ bst: 1, west: 1, cet: 1, met: 1, mez: 1, cest: 2, mest: 2, mesz: 2, eet: 2, eest: 3 },
		...{ sast: 2, msk: 3, msd: 4, ict: 7, wib: 7, hkt: 8, sgt: 8, awst: 8, jst: 9, kst: 9 },
		...{ acst: 9.5, acdt: 10.5, aest: 10, aedt: 11, nzst: 12, nzdt: 13 },
	}),
);

const MAX_LENGTH = 200;
const TIME =
	/(?<!\d|[\s\d][+-])(\d{1,2}) ?: ?(\d{1,2})(?: ?: ?(\d{1,2})(?:[.,]\d+)?)?(?: ?([ap])\.?m\b)?/;
const DOTTED_TIME = /(?<=\d{4} )(\d{1,2})\.(\d\d)(?:\.(\d\d))?()/;
const OFFSET = /(?<=^|\s|gmt|utc?)\+?([+-]) ?(\d{1,2}?):?(\d\d)?(?!\d)/;

/** Reads RFC 5322's forms, the obsolete ones, asctime, ISO 8601 and sloppy kin. Never guesses a day. */
export function parseDate(value: string): Date | null {
	const text = value
		.slice(0, MAX_LENGTH)
		.toLowerCase()
		.replace(/\([^)]*\)?/g, ' ')
		.replace(/\s+/g, ' ');
	const time = TIME.exec(text) ?? DOTTED_TIME.exec(text);
	const before = time ? text.slice(0, time.index) : text;
	const after = time ? text.slice(time.index + time[0].length) : '';

	const day = readDay(before) ?? readDay(`${before} ${after.replace(OFFSET, ' ')}`);
	const seconds = time ? readSeconds(time) : 0;
	if (day === undefined || seconds === undefined) return null;
	const date = new Date(day + (seconds - readOffsetMinutes(after) * 60) * 1000);
	// A later one prints as +010000-..., which databases refuse.
	return date.getUTCFullYear() <= 9999 ? date : null;
}

function readSeconds([, hours, minutes, seconds = '0', half]: RegExpExecArray): number | undefined {
	if (Number(hours) > 24 || Number(minutes) > 59 || Number(seconds) > 60) return undefined;
	const hour =
		half && Number(hours) <= 12 ? (Number(hours) % 12) + (half === 'p' ? 12 : 0) : Number(hours);
	return (hour * 60 + Number(minutes)) * 60 + Number(seconds);
}

function readOffsetMinutes(text: string): number {
	const [, sign, hours, minutes = '0'] =
		OFFSET.exec(text) ?? /^ ()(0\d|1[0-4])([03]0)\b/.exec(text) ?? [];
	if (hours !== undefined && Number(hours) < 24) {
		return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
	}
	return (ZONES.get(/[a-z]+/.exec(text)?.[0] ?? '') ?? 0) * 60;
}

/** Midnight in UTC, as milliseconds. */
function readDay(text: string): number | undefined {
	const numbers = text.match(/\d+/g) ?? [];
	// The last match, as a weekday such as "mardi" can look like a month.
	const month = (text.match(/\p{L}+/gu) ?? [])
		.map((word) => MONTHS.findIndex((names) => names.test(word)) + 1)
		.findLast(Boolean);
	const [first = '', second, third] = numbers;

	if (month) return first.length === 4 ? toDay(first, month, second) : toDay(second, month, first);
	if (first.length === 4) return toDay(first, Number(second), third);
	// With slashes, day and month can be told apart only where one is above 12 or both are equal.
	if (/\d\.\d/.test(text) || Number(first) > 12) return toDay(third, Number(second), first);
	const isClear = Number(second) > 12 || Number(first) === Number(second);
	return isClear ? toDay(third, Number(first), second) : undefined;
}

function toDay(yearText = '', month: number, day?: string): number | undefined {
	if (yearText.length < 2 || yearText.length > 4) return undefined;
	const written = Number(yearText);
	// Years of two and three digits: RFC 5322, section 4.3.
	const year = written >= 1000 ? written : written + (written < 50 ? 2000 : 1900);
	const date = new Date(Date.UTC(year, month - 1, Number(day)));
	const exists = date.getUTCMonth() === month - 1 && date.getUTCDate() === Number(day);
	return exists && year >= 1900 ? date.getTime() : undefined;
}

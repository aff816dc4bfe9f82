import type { Bounce } from '../../message';

type Fields = Map<string, string>;

const RECIPIENT_FIELD =
	/^(final-recipient|original-recipient|action|status|diagnostic-code)[ \t]{0,9}:(.*)$/i;

/** The recipients of a delivery report (RFC 3464), whose fields come in any order and spacing. */
export function readDeliveryStatus(report: string): Bounce['recipients'] {
	return readBlocks(report)
		.filter((fields) => fields.has('final-recipient') || fields.has('original-recipient'))
		.map((fields) => {
			const field = (name: string): string => fields.get(name)?.trim() ?? '';
			const recipient = withoutType(field('final-recipient') || field('original-recipient'));
			const diagnostic = withoutType(field('diagnostic-code')).replace(/\s+/g, ' ');
			return {
				recipient: (/<([^<>]*)>/.exec(recipient)?.[1] ?? recipient).toLowerCase(),
				action: /^[a-z]*/.exec(field('action').toLowerCase())?.[0] ?? '',
				status: statusIn(field('status') || diagnostic),
				diagnostic,
			};
		});
}

/** An enhanced status code (RFC 3463), and not a piece of an IP address. */
export function statusIn(text: string): string {
	return /(?<![\d.])\d\.\d{1,3}\.\d{1,3}(?!\.?\d)/.exec(text)?.[0] ?? '';
}

/** A field that comes again starts the next recipient, as some servers leave out the empty line. */
function readBlocks(report: string): Fields[] {
	let fields: Fields = new Map();
	const blocks = [fields];
	let openField = '';
	let isAfterEmptyLine = false;
	for (const [line] of report.matchAll(/[^\n]*\n?/g)) {
		const text = line.trimEnd();
		const [, name = '', value] = RECIPIENT_FIELD.exec(text) ?? [];
		if (name) {
			openField = name.toLowerCase();
			const isComplete = isAfterEmptyLine && fields.has('final-recipient') && fields.has('action');
			if (fields.has(openField) || (isComplete && openField.endsWith('recipient'))) {
				blocks.push((fields = new Map()));
			}
			fields.set(openField, value);
		} else if (openField && continuesField(text, openField)) {
			fields.set(openField, `${fields.get(openField)} ${text}`);
		} else openField = '';
		isAfterEmptyLine = text === '';
	}
	return blocks;
}

/** The later lines of a server's reply often lack their indent. */
function continuesField(line: string, field: string): boolean {
	return /^[ \t]/.test(line) || (field === 'diagnostic-code' && /^\d{3}[ -]/.test(line));
}

/** Drops the type from `rfc822; ann@example.com` or `smtp; 550 ...`. */
function withoutType(value: string): string {
	return value.replace(/^[\w./-]{0,40}\s{0,9};\s*/, '');
}

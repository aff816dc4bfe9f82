import { jsonParse } from 'n8n-workflow';

import type { Header } from '../../mail/compose/outgoingMail';
import { MailError } from '../../mail/errors';
import type { Address } from '../../mail/message';
import { readList, readText } from '../../shared/parameters/readValue';
import type { ItemInput } from './draft';
import { ItemFields } from './ItemFields';
import { requireText } from './text';

const HEADER_NAME = /^[!-9;-~]{1,76}$/;
const RESERVED =
	/^(from|sender|to|cc|bcc|reply-to|subject|date|message-id|return-path|mime-version|dkim-signature|resent-.*|content-(?!language$).*)$/i;
const MAX_VALUE_CHARACTERS = 32 * 1024;

/** A value for a header. Blanks around it go, as a spreadsheet's cell often ends in a line break. */
export function readHeaderValue(value: unknown, label: string): string {
	const text = requireText(value, label).trim();
	if (/[^\P{Cc}\t]/u.test(text)) {
		throw invalid(`'${label}' holds a line break or a control character`, 'Put it on one line.');
	}
	if (text.length > MAX_VALUE_CHARACTERS) throw invalid(`'${label}' is over 32 KB`, 'Shorten it.');
	return text;
}

/** An object of names and values, or its JSON. An array repeats the header; an empty value omits it. */
export function readHeaders(value: unknown): Header[] {
	const headers =
		typeof value === 'string'
			? jsonParse<unknown>(value.trim() || '{}', { fallbackValue: value })
			: (value ?? {});
	if (typeof headers !== 'object' || headers === null || Array.isArray(headers)) {
		throw invalid(
			"'Headers' is not an object",
			'Give names and values, as in {"X-Order": "1042"}.',
		);
	}
	return Object.entries(headers).flatMap(([typed, values]) => {
		const name = typed.trim();
		return [values]
			.flat()
			.map((one) => readHeaderValue(one, name))
			.filter((text) => text !== '')
			.map((text): Header => [checkHeaderName(name), text]);
	});
}

function checkHeaderName(name: string): string {
	if (!HEADER_NAME.test(name)) {
		const advice = 'Use ASCII letters, digits and hyphens, as in X-Order-Number.';
		throw invalid(`${JSON.stringify(name)} cannot be a header's name`, advice);
	}
	if (RESERVED.test(name)) {
		const advice = 'Remove it. It has a field of its own, or the node writes it.';
		throw invalid(`The header ${name} cannot be set as a custom header`, advice);
	}
	return name;
}

/** An email's own header replaces the one that an option adds, and Header List replaces both. */
export function withOptionHeaders(own: Header[], input: ItemInput, sender: Address): Header[] {
	const { get, isOn, json } = input;
	const ofOptions = [
		...priorityHeaders(readText(get('options.priority'))),
		...unsubscribeHeaders(readText(get('options.unsubscribeUrl'))),
	];
	if (isOn('options.readReceipt'))
		ofOptions.push(['Disposition-Notification-To', `<${sender.address}>`]);
	const names = readList(get('options.headerList'));
	const row = new ItemFields(names.length > 0 ? json : {});
	const listed = readHeaders(Object.fromEntries(names.map((name) => [name, row.get(name)])));
	return [ofOptions, own, listed].reduce((merged, list) => {
		const replaced = new Set(list.map(([name]) => name.toLowerCase()));
		return [...merged.filter(([name]) => !replaced.has(name.toLowerCase())), ...list];
	});
}

/** RFC 8058: one-click needs an https address. A mailto address may stand beside it. */
function unsubscribeHeaders(value: string): Header[] {
	if (value === '') return [];
	const urls = value
		.split(/[\s,;]+(?=<?(?:https?|mailto):)/i)
		.map((url) => url.replace(/^<|>$/g, ''))
		.map((url) => (URL.canParse(url) ? new URL(url).href : ''));
	const isKnown = (url: string): boolean => /^(https|mailto):[^\s<>]+$/.test(url);
	if (!urls.every(isKnown) || !urls.some((url) => url.startsWith('https:'))) {
		throw invalid(
			"'Unsubscribe URL' is not an https address",
			'One-click unsubscribe needs one, such as https://example.com/unsubscribe?id=42.',
		);
	}
	return [
		['List-Unsubscribe', urls.map((url) => `<${url}>`).join(', ')],
		['List-Unsubscribe-Post', 'List-Unsubscribe=One-Click'],
	];
}

function priorityHeaders(value: string): Header[] {
	const priority = value.toLowerCase();
	if (priority === '' || priority === 'normal') return [];
	if (priority !== 'high' && priority !== 'low') {
		throw invalid(`"${value}" is not a 'Priority'`, 'Use high, normal or low.');
	}
	return [
		['X-Priority', priority === 'high' ? '1' : '5'],
		['Importance', priority],
	];
}

function invalid(message: string, advice: string): MailError {
	return new MailError('INVALID_HEADER', message, { advice });
}

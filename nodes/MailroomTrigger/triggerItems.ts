import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { MailError } from '../mail/errors';
import type { MessageHead } from '../mail/message';
import type { EmailOutcome } from '../mail/trigger/ledger/format';
import type { Delivery } from '../mail/trigger/ports';
import { ITEM_FIELD_NAMES } from '../shared/emailItem/itemJson';
import { hintUnreadable, receiveItems } from '../shared/emailItem/receiveItems';
import { readReceiveSettings } from '../shared/emailItem/settings';
import { readParametersWithoutInput } from '../shared/parameters/readParameters';
import { readText } from '../shared/parameters/readValue';
import { properties } from './fields';

/** Other nodes rely on these to find and answer the email, so an added field may not replace one. */
const RESERVED_NAMES = new Set([...ITEM_FIELD_NAMES, 'attempt']);
// No node reads these, and people use such names for their own constants.
for (const name of ['labels', 'signature']) RESERVED_NAMES.delete(name);

type Row = Record<string, unknown>;

function rowsOf(list: unknown): Row[] {
	const { field = [] } = Object(list) as { field?: Row[] };
	return field.filter((row) => Object.values(row).some((value) => readText(value) !== ''));
}

function readName(value: unknown, label: string): string {
	const name = readText(value);
	if (name !== '' && !RESERVED_NAMES.has(name)) return name;
	throw new MailError('INVALID_SETTING', `"${name}" cannot be a field's name in '${label}'`, {
		advice: "Give each row a name that is not one of the item's own fields.",
	});
}

/** Returns what gives an email's added fields. A header that it has wins over a default. */
export function readAddedFields(options: Row): (head: MessageHead) => Row {
	const defaults = rowsOf(options.defaultFields).map(
		(row) => [readName(row.name, 'Default Fields'), row.value ?? ''] as const,
	);
	const fromHeaders = rowsOf(options.headerFields).map((row) => {
		const header = readText(row.header).replace(/\s*:$/, '');
		return [readName(readText(row.name) || header, 'Header Fields'), header.toLowerCase()];
	});
	return ({ headers }) => {
		const fields = new Map<string, unknown>(defaults);
		for (const [name, header] of fromHeaders) {
			const values = headers.filter((line) => line.name === header).map(({ value }) => value);
			fields.set(name, values.length > 0 ? values.join(', ') : (fields.get(name) ?? ''));
		}
		return Object.fromEntries(fields);
	};
}

export async function triggerItems(
	host: IExecuteFunctions,
	deliveries: Delivery[],
	{ isTest = false } = {},
): Promise<{ items: INodeExecutionData[]; outcomes: EmailOutcome[] }> {
	const { get } = readParametersWithoutInput(host, properties);
	const settings = readReceiveSettings(get, host.getTimezone());
	const addedFields = readAddedFields(get('options', {}) as Record<string, unknown>);
	// A test in the editor deletes nothing.
	if (isTest && settings.onUnreadable === 'delete') settings.onUnreadable = 'skip';
	const mails = deliveries.map(({ mail }) => mail);
	const received = await receiveItems(host, mails, settings);
	hintUnreadable(host, received);
	for (const [index, { head, items }] of received.entries()) {
		const added = addedFields(head);
		const { attempt, id } = deliveries[index];
		for (const item of items) {
			item.json = { ...item.json, ...(id && { id }), attempt, ...added };
			item.pairedItem = { item: 0 };
		}
	}
	return {
		items: received.flatMap(({ items }) => items),
		outcomes: received.map(({ outcome }) => (outcome === 'headersOnly' ? 'unreadable' : outcome)),
	};
}

import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import type { EmailOutcome } from '../mail/trigger/ledger/format';
import type { Delivery } from '../mail/trigger/ports';
import { receiveItems } from '../shared/emailItem/receiveItems';
import { readReceiveSettings } from '../shared/emailItem/settings';
import { readParametersWithoutInput } from '../shared/parameters/readParameters';
import { readAddedFields } from './addedFields';
import { properties } from './fields';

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

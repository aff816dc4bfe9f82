import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import type { EmailOutcome } from '../mail/trigger/ledger/format';
import type { Delivery } from '../mail/trigger/ports';
import { receiveItems } from '../shared/emailItem/receiveItems';
import { readReceiveSettings, type ReceiveSettings } from '../shared/emailItem/settings';
import { readParametersWithoutInput } from '../shared/parameters/readParameters';
import { type AddedFields, addedFieldValues, readAddedFields } from './addedFields';
import { properties } from './fields';

export interface ItemSettings extends ReceiveSettings {
	addedFields: AddedFields;
}

export function readItemSettings(host: IExecuteFunctions): ItemSettings {
	const { get } = readParametersWithoutInput(host, properties);
	return {
		...readReceiveSettings(get, host.getTimezone()),
		addedFields: readAddedFields(get('options', {}) as Record<string, unknown>),
	};
}

export async function triggerItems(
	host: IExecuteFunctions,
	deliveries: Delivery[],
	settings: ItemSettings,
): Promise<{ items: INodeExecutionData[]; outcomes: EmailOutcome[] }> {
	const mails = deliveries.map(({ mail }) => mail);
	const received = await receiveItems(host, mails, settings);
	for (const [index, { head, items }] of received.entries()) {
		const added = addedFieldValues(settings.addedFields, head);
		const { attempt, id } = deliveries[index];
		for (const item of items) {
			Object.assign(item, {
				json: { ...item.json, ...(id && { id }), attempt, ...added },
				pairedItem: { item: 0 },
			});
		}
	}
	return {
		items: received.flatMap(({ items }) => items),
		outcomes: received.map(({ outcome }) => (outcome === 'headersOnly' ? 'unreadable' : outcome)),
	};
}

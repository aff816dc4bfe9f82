import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import type { Operation } from '../operation';
import { type AccountTrigger, AccountTriggers } from './accountTriggers';

async function execute(host: IExecuteFunctions): Promise<INodeExecutionData[]> {
	const accounts = new AccountTriggers(host);
	const shown = new Set<AccountTrigger[]>();
	const items: INodeExecutionData[] = [];
	for (const index of host.getInputData().keys()) {
		const triggers = await accounts.of(index);
		if (shown.has(triggers)) continue;
		shown.add(triggers);
		for (const { ledger, ...names } of triggers) {
			for (const folder of ledger.folders(Date.now())) {
				items.push({ json: { ...names, ...folder }, pairedItem: { item: index } });
			}
		}
	}
	if (items.length === 0) {
		host.addExecutionHints({
			message:
				'No Mailroom Trigger has been published on this account, with this protocol and port.',
			location: 'outputPane',
		});
	}
	return items;
}

export const status: Operation = {
	option: {
		name: 'Get Status',
		value: 'status',
		action: 'Get the status of the triggers',
		description:
			"Tell whether the account's triggers are connected, and which emails wait, are retried or were given up",
	},
	fields: [],
	execute,
};

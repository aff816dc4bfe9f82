import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { MailError } from '../../../mail/errors';
import { toErrorItem, toNodeError } from '../../../shared/nodeError';
import { holdsExpression } from '../../../shared/parameters/expressions';
import { readList } from '../../../shared/parameters/readValue';
import type { Operation } from '../operation';
import { AccountTriggers } from './accountTriggers';

async function handBack(
	host: IExecuteFunctions,
	accounts: AccountTriggers,
	index: number,
): Promise<INodeExecutionData[]> {
	const value = host.getNodeParameter('uid', index, '');
	const uids = readList(value, /[\s,;]/);
	if (uids.length === 0 && holdsExpression(host.getNode(), 'uid')) {
		throw new MailError('INVALID_INPUT', `'UID' is empty for item ${index}`, {
			advice: 'To hand back all given-up emails, remove the expression.',
		});
	}
	const triggers = await accounts.of(index);
	const missing = uids.find((uid) => !triggers.some(({ ledger }) => ledger.hasGivenUp(uid)));
	if (missing !== undefined) {
		throw new MailError(
			'EMAIL_NOT_FOUND',
			`No trigger on this account has given up an email with UID ${missing}`,
			{
				advice: 'Get Status lists the emails that were given up.',
			},
		);
	}
	const items: INodeExecutionData[] = [];
	for (const { workflowId, nodeName, ledger } of triggers) {
		for (const email of await ledger.handBack(uids)) {
			items.push({ json: { workflowId, nodeName, ...email }, pairedItem: { item: index } });
		}
	}
	return items;
}

async function execute(host: IExecuteFunctions): Promise<INodeExecutionData[]> {
	const accounts = new AccountTriggers(host);
	const items: INodeExecutionData[] = [];
	const errors: INodeExecutionData[] = [];
	for (const index of host.getInputData().keys()) {
		try {
			items.push(...(await handBack(host, accounts, index)));
		} catch (error) {
			if (!host.continueOnFail()) throw toNodeError(host.getNode(), error, index);
			errors.push(toErrorItem(error, index));
		}
	}
	if (items.length + errors.length === 0) {
		host.addExecutionHints({
			message: 'No trigger on this account has given up an email.',
			location: 'outputPane',
		});
	}
	return [...items, ...errors];
}

export const retry: Operation = {
	option: {
		name: 'Retry',
		value: 'retry',
		action: 'Retry given-up emails',
		description:
			'Hand emails that were given up back to their trigger, which starts again at attempt 1',
	},
	fields: [
		{
			displayName: 'UID',
			name: 'uid',
			type: 'string',
			default: '',
			placeholder: 'e.g. 4711, 4712',
			description: 'The emails to hand back, as Get Status lists them. Leave it empty for all.',
		},
	],
	execute,
};

import type { ActionRun, Operation } from '../ActionRun';
import { type AccountTrigger, accountTriggers } from './accountTriggers';

async function getStatus(run: ActionRun): Promise<void> {
	const shown = new Set<AccountTrigger>();
	await run.readItems(async (item) => {
		for (const trigger of await accountTriggers(item)) {
			if (shown.has(trigger)) continue;
			shown.add(trigger);
			const { ledger, ...names } = trigger;
			const items = ledger.folders(Date.now()).map((one) => ({ json: { ...names, ...one } }));
			run.output(item.index, items);
		}
		return [];
	});
	if (shown.size === 0)
		run.hint(
			'No Mailroom Trigger has been published on this account, with this protocol and port.',
		);
}

export const status: Operation = {
	name: 'Get Status',
	value: 'status',
	action: 'Get the status of the triggers',
	description:
		"Tell whether the account's triggers are connected, and which emails wait, are retried or were given up",
	fields: [],
	run: getStatus,
};

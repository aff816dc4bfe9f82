import type { IDataObject, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import type { ImapSession } from '../../mail/transport/imap/ImapSession';
import { ActionRun } from './ActionRun';
import type { InputItem } from './ActionRun';
import { groupBy } from './groupBy';

/** Items that agree in account and `Plan`, in groups. */
export async function alikeItems<Plan>(
	run: ActionRun,
	readPlan: (item: InputItem) => Plan,
): Promise<Array<Array<InputItem & { plan: Plan }>>> {
	const items = await run.readItems((item) => [{ ...item, plan: readPlan(item) }]);
	return groupBy(items, ({ connection }) => connection).flatMap((ofAccount) =>
		groupBy(ofAccount, ({ plan }) => JSON.stringify(plan)),
	);
}

/** Gives one item for each input item, and runs `command` once for those that ask the same. */
export async function onFolders<Plan>(
	host: IExecuteFunctions,
	effect: 'reads' | 'changes',
	readPlan: (item: InputItem) => Plan,
	command: (session: ImapSession, plan: Plan) => Promise<object>,
): Promise<INodeExecutionData[]> {
	return await ActionRun.execute(host, async (run) => {
		for (const items of await alikeItems(run, readPlan)) {
			const [{ index: first, connection, plan }] = items;
			const key = JSON.stringify([first, plan]);
			await run.attempt(items, async () => {
				const json =
					run.changeMade(key) ?? ((await command(await connection.imap(), plan)) as IDataObject);
				if (effect === 'changes') run.recordChange(key, json);
				for (const { index } of items) run.output(index, [{ json: { ...json } }]);
			});
		}
	});
}

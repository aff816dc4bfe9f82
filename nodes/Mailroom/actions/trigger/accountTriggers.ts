import type { IExecuteFunctions, INode } from 'n8n-workflow';

import { verifyAccount } from '../../../mail/mailbox/checkConnection';
import { accountKey } from '../../../mail/net/account';
import { LedgerView } from '../../../mail/trigger/ledger/status';
import { connectionContext } from '../../../shared/account/connectionContext';
import { readMailboxAccount } from '../../../shared/account/readAccount';
import { findWorkflow } from '../../../shared/n8n/executionRecords';
import { n8nDatabase } from '../../../shared/n8n/n8nStore';

export interface AccountTrigger {
	workflowId: string;
	workflowName: string;
	nodeName: string;
	ledger: LedgerView;
}

function credentialIds({ credentials = {} }: INode): unknown[] {
	return Object.values(credentials).flatMap(({ id }) => id ?? []);
}

/** Finds the triggers on each item's account, once for each account. */
export class AccountTriggers {
	private readonly found = new Map<string, Promise<AccountTrigger[]>>();

	constructor(private readonly host: IExecuteFunctions) {}

	/** The same list for all items of one account. */
	async of(itemIndex: number): Promise<AccountTrigger[]> {
		const { host } = this;
		const account = await readMailboxAccount(host, itemIndex);
		const key = JSON.stringify(account);
		const find = async (): Promise<AccountTrigger[]> => {
			const ledgers = await LedgerView.ofAccount(n8nDatabase(), {
				accountKey: accountKey(account),
				port: account.port,
			});
			const own = credentialIds(host.getNode());
			const triggers: AccountTrigger[] = [];
			let isProven = true;
			for (const ledger of ledgers) {
				const { workflowId, nodeId } = ledger.owner;
				const workflow = await findWorkflow(workflowId);
				const node = workflow?.nodes.find(({ id }) => id === nodeId);
				if (!workflow || workflow.isArchived || !node) continue;
				triggers.push({ workflowId, workflowName: workflow.name, nodeName: node.name, ledger });
				isProven &&= credentialIds(node).some((id) => own.includes(id));
			}
			// Anyone can type a host and a user name, so a credential other than the trigger's own must
			// sign in. The trigger's own need not, as its status matters most while the server is down.
			const signal = host.getExecutionCancelSignal();
			if (!isProven || triggers.length === 0)
				await verifyAccount(account, connectionContext(host, { trace: false, signal }));
			return triggers;
		};
		if (!this.found.has(key)) this.found.set(key, find());
		return await (this.found.get(key) as Promise<AccountTrigger[]>);
	}
}

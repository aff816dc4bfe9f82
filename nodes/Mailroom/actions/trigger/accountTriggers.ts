import type { INode } from 'n8n-workflow';

import type { AccountSession } from '../../../mail/mailbox/AccountSession';
import { accountKey } from '../../../mail/net/account';
import { LedgerView } from '../../../mail/trigger/ledger/status';
import { findWorkflow } from '../../../shared/n8n/executionRecords';
import { n8nDatabase } from '../../../shared/n8n/n8nStore';
import type { InputItem } from '../ActionRun';

export interface AccountTrigger {
	workflowId: string;
	workflowName: string;
	nodeName: string;
	ledger: LedgerView;
}

/** A run has one session for each account. */
const found = new WeakMap<AccountSession, Promise<AccountTrigger[]>>();

function credentialIds({ credentials = {} }: INode): unknown[] {
	return Object.values(credentials).flatMap(({ id }) => id ?? []);
}

async function find({ connection, run }: InputItem): Promise<AccountTrigger[]> {
	const { account } = connection;
	const server = { accountKey: accountKey(account), port: account.port };
	const own = credentialIds(run.host.getNode());
	const triggers: AccountTrigger[] = [];
	let isProven = true;
	for (const ledger of await LedgerView.ofAccount(n8nDatabase(), server)) {
		const { workflowId, nodeId } = ledger.owner;
		const workflow = await findWorkflow(workflowId);
		const node = workflow?.nodes.find(({ id }) => id === nodeId);
		if (!workflow || workflow.isArchived || !node) continue;
		triggers.push({ workflowId, workflowName: workflow.name, nodeName: node.name, ledger });
		isProven &&= credentialIds(node).some((id) => own.includes(id));
	}
	// Anyone can type a host and a user name, so a credential other than the trigger's own must
	// sign in. The trigger's own need not, as its status matters most while the server is down.
	if (!isProven || triggers.length === 0) {
		await connection.mailbox('INBOX', 'read');
		// Over POP3, an open session would lock the trigger out.
		await connection.close();
	}
	return triggers;
}

/** The triggers on the item's account. All items of one account get the same list. */
export async function accountTriggers(item: InputItem): Promise<AccountTrigger[]> {
	if (!found.has(item.connection)) found.set(item.connection, find(item));
	return await found.get(item.connection)!;
}

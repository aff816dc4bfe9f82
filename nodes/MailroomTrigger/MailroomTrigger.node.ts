import {
	type IExecuteFunctions,
	type INodeExecutionData,
	type INodeType,
	type INodeTypeDescription,
	type ITriggerFunctions,
	type ITriggerResponse,
	NodeConnectionTypes,
} from 'n8n-workflow';

import { nothingToRetry } from '../mail/trigger/reports';
import { credentialTest } from '../shared/account/credentialTests';
import { mailboxCredentials } from '../shared/account/fields';
import { assertSupportedHost } from '../shared/n8n/supportedHost';
import { toNodeError } from '../shared/nodeError';
import { listSearch } from '../shared/parameters/listSearch';
import type { BatchTicket } from './batchTransfer';
import { executeBatch } from './executeBatch';
import { properties } from './fields';
import { previewNewest } from './previewNewest';
import { startWatching } from './startWatching';

export class MailroomTrigger implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Mailroom Trigger',
		name: 'mailroomTrigger',
		icon: { light: 'file:../../icons/mailroom.svg', dark: 'file:../../icons/mailroom.dark.svg' },
		group: ['trigger'],
		version: 1,
		subtitle: '={{ $parameter.mode === "schedule" ? "on a schedule" : "in real time" }}',
		description: 'Starts the workflow when an email arrives over IMAP or POP3',
		eventTriggerDescription: 'Fetching the newest matching email',
		activationMessage: 'New emails now start this workflow.',
		defaults: { name: 'Mailroom Trigger' },
		inputs: [],
		outputs: [NodeConnectionTypes.Main],
		credentials: mailboxCredentials,
		properties,
	};

	methods = { credentialTest, listSearch };

	async trigger(this: ITriggerFunctions): Promise<ITriggerResponse> {
		// In a test, `execute` does all the work.
		if (this.getMode() === 'manual') return {};
		try {
			assertSupportedHost(this.helpers);
			return await startWatching(this);
		} catch (error) {
			const nodeError = toNodeError(this.getNode(), error);
			// Of an error at publishing, n8n shows only the message.
			nodeError.message = `${nodeError.message}. ${nodeError.description}`;
			throw nodeError;
		}
	}

	/** n8n runs this as each execution's first step, so files made here belong to the execution. */
	async execute(this: IExecuteFunctions): Promise<INodeExecutionData[][]> {
		const ticket = this.getInputData()[0]?.json as Partial<BatchTicket> | undefined;
		try {
			assertSupportedHost(this.helpers);
			if (ticket?.batchId) return [await executeBatch(this, ticket as BatchTicket)];
			if (this.getMode() === 'retry') throw nothingToRetry();
			return [await previewNewest(this)];
		} catch (error) {
			throw toNodeError(this.getNode(), error);
		}
	}
}

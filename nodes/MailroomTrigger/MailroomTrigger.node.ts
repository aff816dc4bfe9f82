import {
	type IExecuteFunctions,
	type INodeExecutionData,
	type INodeType,
	type INodeTypeDescription,
	type ITriggerFunctions,
	type ITriggerResponse,
	NodeConnectionTypes,
} from 'n8n-workflow';

import { toMailError } from '../mail/errors';
import { credentialTest } from '../shared/account/credentialTests';
import { mailboxCredentials } from '../shared/account/fields';
import { assertSupportedHost } from '../shared/n8n/supportedHost';
import { toNodeError } from '../shared/nodeError';
import { listSearch } from '../shared/parameters/listSearch';
import { properties } from './fields';
import { firstStep } from './firstStep';
import { startTrigger } from './startTrigger';

export class MailroomTrigger implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Mailroom Trigger',
		name: 'mailroomTrigger',
		icon: { light: 'file:../../icons/mailroom.svg', dark: 'file:../../icons/mailroom.dark.svg' },
		group: ['trigger'],
		version: 1,
		subtitle: '={{ $parameter.mode === "schedule" ? "on a schedule" : "in real time" }}',
		description: 'Receive and manage email over IMAP or POP3, or start a workflow when one arrives',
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
			return await startTrigger(this);
		} catch (error) {
			const nodeError = toNodeError(this.getNode(), error);
			// Of an error at publishing, n8n shows only the message.
			const { message, advice, code } = toMailError(error);
			nodeError.message = `${message}. ${advice} (${code})`;
			throw nodeError;
		}
	}

	/** n8n runs this as each execution's first step, so files made here belong to the execution. */
	async execute(this: IExecuteFunctions): Promise<INodeExecutionData[][]> {
		try {
			return [await firstStep(this)];
		} catch (error) {
			throw toNodeError(this.getNode(), error);
		}
	}
}

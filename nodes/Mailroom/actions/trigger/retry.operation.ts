import type { IExecuteFunctions, INodeExecutionData, INodeProperties } from 'n8n-workflow';

import { MailError } from '../../../mail/errors';
import type { HandedBack } from '../../../mail/trigger/ledger/status';
import { toErrorItem, toNodeError } from '../../../shared/nodeError';
import { type ItemParameters, readParameters } from '../../../shared/parameters/readParameters';
import { readList } from '../../../shared/parameters/readValue';
import type { Operation } from '../operation';
import { type AccountTrigger, AccountTriggers } from './accountTriggers';

const fields: INodeProperties[] = [
	{
		displayName: 'UID',
		name: 'uid',
		type: 'string',
		default: '',
		placeholder: 'e.g. 4711, 4712',
		description: 'The emails to hand back, as Get Status lists them. Leave it empty for all.',
	},
];

type Request = HandedBack & { trigger: AccountTrigger; index: number };

async function handBack(
	{ get, expressions }: ItemParameters,
	accounts: AccountTriggers,
	index: number,
): Promise<Request[]> {
	const uids = readList(get('uid', ''), /[\s,;]/);
	if (uids.length === 0 && expressions('uid').length > 0) {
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
	const requests: Request[] = [];
	for (const trigger of triggers) {
		for (const one of await trigger.ledger.handBack(uids))
			requests.push({ ...one, trigger, index });
	}
	return requests;
}

function emailGone({ email: { subject, uid } }: Request): MailError {
	const message = `"${subject}" (UID ${uid}) cannot run again: it was deleted or moved out of reach`;
	return new MailError('EMAIL_NOT_FOUND', message, {
		advice: 'Put it back in its folder, and it runs by itself. Any other emails were handed back.',
	});
}

async function execute(host: IExecuteFunctions): Promise<INodeExecutionData[]> {
	const accounts = new AccountTriggers(host);
	const parameters = readParameters(host, fields);
	const errors: INodeExecutionData[] = [];
	const fail = (error: unknown, index: number): [] => {
		if (!host.continueOnFail()) throw toNodeError(host.getNode(), error, index);
		errors.push(toErrorItem(error, index));
		return [];
	};
	const hint = (message: string): void =>
		host.addExecutionHints({ message, location: 'outputPane' });
	const requests: Request[] = [];
	for (const index of host.getInputData().keys()) {
		const made = handBack(parameters(index), accounts, index);
		requests.push(...(await made.catch((error: unknown) => fail(error, index))));
	}
	if (requests.length + errors.length === 0)
		hint('No trigger on this account has given up an email.');

	const ledgers = [...new Set(requests.map(({ trigger }) => trigger.ledger))];
	const signal = host.getExecutionCancelSignal();
	const outcomes = await Promise.all(ledgers.map((ledger) => ledger.awaitHandBacks(signal)));
	const missing = new Set(outcomes.flatMap((outcome) => outcome.missing));
	if (outcomes.some(({ queued }) => queued.length > 0))
		hint(
			'Not every email has begun. The rest run once their trigger is published, connected and free.',
		);
	const items = requests.flatMap((request) => {
		const { key, email, trigger, index } = request;
		if (missing.has(key)) return fail(emailGone(request), index);
		const { workflowId, nodeName } = trigger;
		return { json: { workflowId, nodeName, ...email }, pairedItem: { item: index } };
	});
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
	fields,
	execute,
};

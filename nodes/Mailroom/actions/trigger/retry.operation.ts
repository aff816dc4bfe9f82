import { MailError } from '../../../mail/errors';
import type { HandedBack } from '../../../mail/trigger/ledger/status';
import { textField } from '../../../shared/parameters/plainFields';
import { readList } from '../../../shared/parameters/readValue';
import type { ActionRun, InputItem, Operation } from '../ActionRun';
import { type AccountTrigger, accountTriggers } from './accountTriggers';

type HandBack = HandedBack & { trigger: AccountTrigger; index: number };

async function handBack(item: InputItem): Promise<HandBack[]> {
	const { index } = item;
	const uids = readList(item.get('uid', ''), /[\s,;]/);
	if (uids.length === 0 && item.expressions('uid').length > 0) {
		throw new MailError('INVALID_INPUT', `'UID' is empty for item ${index}`, {
			advice: 'To hand back all given-up emails, remove the expression.',
		});
	}
	const triggers = await accountTriggers(item);
	const unknown = uids.find((uid) => !triggers.some(({ ledger }) => ledger.hasGivenUp(uid)));
	if (unknown !== undefined) {
		const message = `No trigger on this account has given up an email with UID ${unknown}`;
		throw new MailError('EMAIL_NOT_FOUND', message, {
			advice: 'Get Status lists the emails that were given up.',
		});
	}
	const made: HandBack[] = [];
	for (const trigger of triggers) {
		for (const one of await trigger.ledger.handBack(uids)) made.push({ ...one, trigger, index });
	}
	return made;
}

function emailGone({ subject, uid }: HandedBack['email']): MailError {
	const message = `"${subject}" (UID ${uid}) cannot run again: it was deleted or moved out of reach`;
	return new MailError('EMAIL_NOT_FOUND', message, {
		advice: 'Put it back in its folder, and it runs by itself. Any other emails were handed back.',
	});
}

async function retryEmails(run: ActionRun): Promise<void> {
	const handBacks = await run.readItems(handBack);
	if (handBacks.length === 0) return run.hint('No email was handed back.');
	const ledgers = [...new Set(handBacks.map(({ trigger }) => trigger.ledger))];
	const signal = run.host.getExecutionCancelSignal();
	const outcomes = await Promise.all(ledgers.map((ledger) => ledger.awaitHandBacks(signal)));
	const missing = new Set(outcomes.flatMap((outcome) => outcome.missing));
	if (outcomes.some(({ queued }) => queued.length > 0))
		run.hint('Not every email has begun. The rest run once their trigger is published and free.');
	for (const { key, email, trigger, index } of handBacks) {
		const { workflowId, nodeName } = trigger;
		if (missing.has(key)) run.fail(index, emailGone(email));
		else run.output(index, [{ json: { workflowId, nodeName, ...email } }]);
	}
}

export const retry: Operation = {
	name: 'Retry',
	value: 'retry',
	action: 'Retry given-up emails',
	description:
		'Hand emails that were given up back to their trigger, which starts again at attempt 1',
	fields: [
		textField('uid', 'UID', {
			placeholder: 'e.g. 4711, 4712',
			description: 'The emails to hand back, as Get Status lists them. Leave it empty for all.',
		}),
	],
	run: retryEmails,
};

import type { IExecuteFunctions } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import type { RawMail } from '../../mail/mailbox/mailbox';
import type { Message } from '../../mail/message';
import type { ReceiveSettings } from './settings';

type Policy = ReceiveSettings['onUnreadable'];

/** What becomes of an email that cannot be read. */
export type Fate = Exclude<Policy, 'stop'>;

const FATES: Record<Fate, string> = {
	flag: "output all the same. The field 'unreadable' gives the reason",
	skip: "skipped. n8n's log gives the reason",
	delete: "left out, to be deleted. n8n's log gives the reason",
};

export function emails(count: number): string {
	return `${count} ${count === 1 ? 'email' : 'emails'}`;
}

/** Throws under `stop`. Otherwise it logs a warning, and the policy is the email's fate. */
export function reportUnreadable(
	host: IExecuteFunctions,
	{ entry: { uid }, place: { folder } }: RawMail,
	{ messageId, unreadable }: Message,
	policy: Policy,
): Fate {
	const subject = uid ? `The email with UID ${uid}` : 'The email';
	if (policy === 'stop') {
		throw new MailError('EMAIL_UNREADABLE', `${subject} is unreadable: ${unreadable}`, {
			advice: "Remove the cause, or set 'On Unreadable Email' to output or skip such emails.",
			details: { uid, folder, messageId },
		});
	}
	// Quoted, as the reason can hold text from the mail.
	const reason = JSON.stringify(unreadable);
	host.logger.warn(`${host.getNode().name}: ${subject} is unreadable (${policy}): ${reason}`, {
		workflowId: host.getWorkflow().id,
		folder,
		messageId,
	});
	return policy;
}

/** Holds no text from the mail, since the editor renders hints as HTML. */
export function hintUnreadable(host: IExecuteFunctions, mails: Array<{ fate?: Fate }>): void {
	for (const [fate, words] of Object.entries(FATES)) {
		const count = mails.filter((mail) => mail.fate === fate).length;
		if (count === 0) continue;
		const message = `${emails(count)} could not be read and ${count === 1 ? 'was' : 'were'} ${words}.`;
		host.addExecutionHints({ type: 'warning', location: 'outputPane', message });
	}
}

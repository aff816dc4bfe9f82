import { type Header, type OutgoingMail, recipientsOf } from '../../mail/compose/outgoingMail';
import type { ItemInput } from './draft';
import { readTo } from './finishDraft';

const NAMED_IN_SUBJECT = 3;

/** The email as it goes to the Test Recipient, if the node has one. */
export function redirectedForTest(mail: OutgoingMail, input: ItemInput): OutgoingMail | undefined {
	const to = readTo(input, 'options.testRecipient', 'Test Recipient');
	if (to.length === 0) return undefined;
	const real = recipientsOf(mail);
	const more = real.length > NAMED_IN_SUBJECT ? ` and ${real.length - NAMED_IN_SUBJECT} more` : '';
	const { addresses, existing } = mail;
	const headers = Object.entries({ To: addresses.to, Cc: addresses.cc, Bcc: addresses.bcc })
		.filter(([, list]) => list.length > 0)
		.map(([name, list]): Header => [`X-Test-${name}`, list.map((one) => one.address).join(', ')]);
	return {
		...mail,
		addresses: { ...addresses, to, cc: [], bcc: [] },
		subject: `[Test for ${real.slice(0, NAMED_IN_SUBJECT).join(', ')}${more}] ${mail.subject}`,
		headers: [...mail.headers, ...headers],
		// Some servers drop a second email with the same Message-ID, which would be the real one.
		existing: existing && {
			...existing,
			messageId: '',
			rewritten: [...existing.rewritten, 'To', 'Cc', 'Bcc', 'Subject'],
		},
	};
}

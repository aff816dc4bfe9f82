import { type Header, type OutgoingMail, recipientsOf } from '../../mail/compose/outgoingMail';
import { MailError } from '../../mail/errors';
import type { Address } from '../../mail/message';
import { someOf } from '../../mail/send/SendJob';
import { isAllowed } from '../../shared/account/allowedRecipients';
import { readAddresses } from './addressList';
import type { ItemInput } from './draft';
import type { Sending } from './sending';

/** Whoever adds the option means to test, so only an expression that provides for it may be empty. */
export function readTestRecipient({ get, gaveNothing }: ItemInput): Address[] | undefined {
	const name = 'options.testRecipient';
	const to = readAddresses(get(name), 'Test Recipient');
	if (to.length > 0) return to;
	if (get(name) === undefined || gaveNothing(name)) return undefined;
	throw new MailError('INVALID_SETTING', "The option 'Test Recipient' is empty", {
		advice: 'Nothing was sent. Fill in your address, or remove the option to send for real.',
	});
}

export function redirectedForTest(mail: OutgoingMail, to: Address[]): OutgoingMail {
	const { addresses, existing } = mail;
	const headers = Object.entries({ To: addresses.to, Cc: addresses.cc, Bcc: addresses.bcc })
		.filter(([, list]) => list.length > 0)
		.map(([name, list]): Header => [`X-Test-${name}`, list.map((one) => one.address).join(', ')]);
	return {
		...mail,
		addresses: { ...addresses, to, cc: [], bcc: [] },
		subject: `[Test for ${someOf(recipientsOf(mail))}] ${mail.subject}`,
		headers: [...mail.headers, ...headers],
		// Some servers drop a second email with the same Message-ID, which would be the real one.
		existing: existing && {
			...existing,
			messageId: '',
			rewritten: [...existing.rewritten, 'To', 'Cc', 'Bcc', 'Subject'],
		},
	};
}

/** Checks the envelope of an email in its final form. A draft has none, as a person sends it. */
export function assertAllowed(mail: OutgoingMail, { account, saveTo }: Sending): void {
	const allowed = account.allowedRecipients;
	if (!allowed || saveTo === 'drafts') return;
	const stranger = recipientsOf(mail).find((address) => !isAllowed(address, allowed));
	if (stranger === undefined) return;
	throw new MailError('RECIPIENT_NOT_ALLOWED', `The credential may not send to ${stranger}`, {
		advice:
			"None of this email's recipients got it. Remove that address, or add it to 'Allowed Recipients' in the credential.",
	});
}

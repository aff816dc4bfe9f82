import type { IExecuteFunctions } from 'n8n-workflow';

import { type OutgoingMail, recipientsOf } from '../../mail/compose/outgoingMail';
import { MailError } from '../../mail/errors';
import { emptyExpression, expressionsIn } from '../../shared/parameters/expressions';
import type { Draft } from './draft';
import type { Sending } from './sending';
import { requireText } from './text';

const PARAMETER = 'options.idempotencyKey';
const MISSING: unknown[] = [undefined, NaN];

/** The item's key as the ledger stores it. Users' databases hold hashes of this text. */
export function readKey(
	sending: Sending,
	index: number,
	draft: Draft,
	mail: OutgoingMail,
): string | undefined {
	const { host, parameters, settings } = sending;
	const typed = requireText(parameters(index)(PARAMETER), 'Idempotency Key').trim();
	if (typed !== '' || !draft.answers) checkExpressions(sending, index, typed);
	const key = typed || defaultKey(host, draft, mail);
	return key && JSON.stringify([settings.saveTo === 'drafts' ? 'draft' : 'mail', key]);
}

function defaultKey(
	host: IExecuteFunctions,
	{ answers }: Draft,
	mail: OutgoingMail,
): string | undefined {
	if (!answers || host.getMode() === 'manual') return undefined;
	const recipients = recipientsOf(mail).map((address) => address.toLowerCase());
	return [answers, ...recipients.sort()].join(' ');
}

/** n8n writes a missing field as nothing, so `invoice-{{ $json.typo }}` would be every item's key. */
function checkExpressions({ host, node }: Sending, index: number, key: string): void {
	const expressions = expressionsIn(node, PARAMETER);
	// Evaluating is slow, and the key itself shows what a single expression gave.
	const isMissing = (code: string): boolean =>
		expressions.length > 1 && MISSING.includes(host.evaluateExpression(`{{${code}}}`, index));
	const culprit = emptyExpression(node, PARAMETER, key) ?? expressions.find(isMissing);
	if (culprit === undefined) return;
	const message = `The expression {{${culprit}}} in 'Idempotency Key' gives nothing`;
	throw new MailError('INVALID_INPUT', message, {
		advice:
			"The key would not tell this email from others. Check the field that it names. End an optional part with ?? ''.",
	});
}

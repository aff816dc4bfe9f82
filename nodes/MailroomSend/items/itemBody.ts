import { MailError } from '../../mail/errors';
import type { BodyPart } from '../../mail/message';
import type { ItemFields } from './ItemFields';
import { readBody } from './text';

const BODY_NAMES = ['message', 'body', 'html', 'text'];
const LIKE_A_BODY_NAME = /message(?!.?id)|body|html|text|content/i;
/** An ID, a number, an address or a URL, which is no message. */
const TOKEN = /^[!-~]*$/;

export function itemBody(row: ItemFields): BodyPart {
	const name = BODY_NAMES.find((known) => row.get(known) !== undefined) ?? 'message';
	return readBody(name === 'html' ? 'text/html' : row.get('contentType'), row.get(name));
}

/** A message under a name that we do not know would be lost, and the email go out blank. */
export function refuseUnreadMessage(row: ItemFields, usedNames: string[]): void {
	if (BODY_NAMES.some((name) => row.has(name))) return;
	const suspects = row
		.except(usedNames)
		.filter(
			([name, value]) =>
				typeof value === 'string' && (LIKE_A_BODY_NAME.test(name) || !TOKEN.test(value.trim())),
		)
		.map(([name]) => `"${name}"`);
	if (suspects.length === 0) return;
	throw new MailError('INVALID_INPUT', "The item has no field 'message'", {
		advice: `Its text in ${suspects.slice(0, 10).join(', ')} would not be sent. Rename the field that holds the message to 'message'. To send an email without one, add an empty field of that name.`,
	});
}

import { UTF_8 } from '../../charset/charset';
import { addressesText, headerText } from '../../compose/headers';
import type { Address } from '../../message';
import { parseAddresses } from '../header/addresses';
import { headerValue, readHeaderBlock } from '../header/headerBlock';
import { type Properties, PROPERTY } from './properties';

const MS_FROM_1601_TO_1970 = 11_644_473_600_000;

/** The headers with which the email was received, if Outlook kept them, else ones made from its fields. */
export function msgHeaders(message: Properties, recipients: Properties[]): string {
	const { charsets } = message.context;
	const block = message
		.text(PROPERTY.transportHeaders)
		.replace(/^Microsoft Mail Internet.*\s+/, '');
	const kept = readHeaderBlock(Buffer.from(block)).headers.filter(
		({ name }) => !/^(content-|mime-version$)/.test(name),
	);
	const addressed = (name: string, parties: Address[]): string =>
		mergeParties(parseAddresses(headerValue(kept, name), charsets), parties);
	const ofType = (type: number): Address[] =>
		recipients
			.filter((owner) => (owner.number(PROPERTY.recipientType) & 3 || 1) === type)
			.map((owner) => party(owner, [PROPERTY.displayName, PROPERTY.smtpAddress, PROPERTY.address]));
	const parties = {
		From: addressed('from', [author(message)]),
		To: addressed('to', ofType(1)),
		Cc: addressed('cc', ofType(2)),
		Bcc: addressed('bcc', ofType(3)),
	};
	const missing = Object.entries({
		Subject: headerText(message.text(PROPERTY.subject).toWellFormed(), UTF_8),
		Date: dateOf(message, PROPERTY.submitTime) || dateOf(message, PROPERTY.deliveryTime),
		'Message-ID': message.text(PROPERTY.messageId),
		'In-Reply-To': message.text(PROPERTY.inReplyTo),
		References: message.text(PROPERTY.references),
		'MIME-Version': '1.0',
	}).filter(([name]) => !headerValue(kept, name.toLowerCase()));
	const made = [...Object.entries(parties), ...missing].filter(([, value]) => value);
	const replaced = new Set(made.map(([name]) => name.toLowerCase()));
	// Not folded as when sending: a received header may be longer than a sent one may.
	return kept
		.filter(({ name }) => !replaced.has(name))
		.map(({ name, value }) => [name, Buffer.from(value, 'latin1').toString()])
		.concat(made)
		.map(([name, value]) => `${name}: ${value.replace(/[\r\n]+/g, ' ')}\r\n`)
		.join('');
}

/** Empty where the kept header will do. Within Exchange, that can name a person without an address. */
function mergeParties(inHeader: Address[], inFields: Address[]): string {
	const addresses = new Set(inFields.map(({ address }) => address.toLowerCase()));
	const names = new Set(inFields.map(({ name, address }) => address && name));
	const isBareName = ({ name, address }: Address): boolean =>
		!address || (!name && names.has(address) && !addresses.has(address.toLowerCase()));
	// A bare name before a comma is read as the start of the next name.
	const isRunIn = ({ name }: Address): boolean =>
		name.includes(', ') && !names.has(name) && name.split(', ').every((piece) => names.has(piece));
	const isLacking = inHeader.some((entry) => isBareName(entry) || isRunIn(entry));
	if (inHeader.length > 0 && !(isLacking && inFields.some(({ address }) => address))) return '';
	const others = inHeader.filter(
		(entry) => !isBareName(entry) && !addresses.has(entry.address.toLowerCase()),
	);
	return [...inFields, ...others]
		.filter(({ name, address }) => name || address)
		.map((entry) => addressesText([entry], UTF_8))
		.map((text) => (/>$|^[^\s"]+@[^\s"]+$/.test(text) ? text : `${text} <>`))
		.join(', ');
}

function party(owner: Properties, [nameId, ...addressIds]: number[]): Address {
	// Inside Exchange an address is a directory path, which is of no use elsewhere.
	const address = addressIds
		.map((id) => owner.text(id))
		.find((text) => /^(?!\/)[^\s<>,]+@[^\s<>,]+$/.test(text));
	const name = owner.text(nameId).toWellFormed();
	return { name: name === address ? '' : name, address: address ?? '' };
}

/** A delegate may have sent the email for its author, and someone else may have created it. */
function author(message: Properties): Address {
	const text = (id: number): string => message.text(id).toLowerCase();
	const { authorName, authorAddress, senderName, senderAddress } = PROPERTY;
	const isSender = text(authorAddress)
		? text(authorAddress) === text(senderAddress)
		: ['', text(senderName)].includes(text(authorName));
	const isCreator = text(senderAddress) && text(senderAddress) === text(PROPERTY.creatorAddress);
	return party(message, [
		text(authorName) || !isSender ? authorName : senderName,
		PROPERTY.authorSmtpAddress,
		authorAddress,
		...(isSender ? [PROPERTY.senderSmtpAddress, senderAddress] : []),
		...(isSender && isCreator ? [PROPERTY.creatorSmtpAddress] : []),
	]);
}

function dateOf(message: Properties, id: number): string {
	const value = message.get(id)?.value;
	const ticks = value?.length === 8 ? value.readBigUInt64LE() : 0n;
	return ticks ? new Date(Number(ticks / 10_000n) - MS_FROM_1601_TO_1970).toUTCString() : '';
}

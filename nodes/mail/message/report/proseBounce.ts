import type { Bounce, MessageHead } from '../message';
import { statusIn } from './deliveryStatus';

const EXPLANATION_LENGTH = 20_000;
const DIAGNOSTIC_LENGTH = 500;

/** The returned mail's headers, whose addresses did not fail. */
const RETURNED_MAIL =
	/^(Return-Path|Received|Message-ID|DKIM-Signature|From):|^-+ ?(Original|Returned|Below this)/im;
/** Servers put a failed address at the start of a line, or after a few fixed words. */
const FAILED_ADDRESS =
	/(?:^[ \t>*-]{0,12}|RCPT TO: ?|Recipient: ?|deliver(?:ed| message)? to:? )<?([\w.+=-]{1,64}@[\w.-]{1,200}\w)/gim;
const DELAY = /delay|still (being retried|trying)|will (be )?retr|^warning/i;

/** The recipients of a bounce that has no report for machines, as from qmail or Lotus Notes. */
export function proseRecipients(head: MessageHead, text: string): Bounce['recipients'] {
	const [explanation] = text.slice(0, EXPLANATION_LENGTH).split(RETURNED_MAIL, 1);
	const { from, to } = head.addresses;
	const seen = new Set([...from, ...to].map(({ address }) => address.toLowerCase()));
	const mentions = [...explanation.matchAll(FAILED_ADDRESS)].filter(([, address]) => {
		const isNew = !seen.has(address.toLowerCase());
		seen.add(address.toLowerCase());
		return isNew;
	});

	return mentions.map(({ 0: mention, 1: address, index }, position) => {
		const following = explanation.slice(index + mention.length, mentions.at(position + 1)?.index);
		const diagnostic = following
			.replace(/^[\s>:]+/, '')
			.replace(/\s+/g, ' ')
			.slice(0, DIAGNOSTIC_LENGTH)
			.trim();
		return {
			recipient: address.toLowerCase(),
			action: DELAY.test(head.subject) ? 'delayed' : 'failed',
			status: statusIn(diagnostic),
			diagnostic,
		};
	});
}

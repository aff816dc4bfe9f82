/** A stand-in's few headers fit in this. */
const HEAD_BYTES = 2048;

const SIGNS = [
	// Exchange, for an email that it cannot convert. The subject may be in the user's language.
	/^Subject: Retrieval using the (IMAP4|POP3) protocol failed\s+for\s+the\s+following\s+message/im,
	/^From: "?Microsoft Exchange Server[ \d]*"?\s*$/im,
	// Courier, for an email with UTF-8 in its headers, to a client that has not asked for UTF-8.
	/^From: Mail Delivery Subsystem <postmaster>\s+Subject: Cannot display Unicode content/im,
];

/**
 * Whether the server wrote this in place of an email that it cannot hand over. Delivered email has
 * a Received header, so a sender who copies the wording cannot make an email look like one.
 */
export function isStandIn(bytes: Buffer): boolean {
	const start = bytes.toString('latin1', 0, HEAD_BYTES);
	const end = start.search(/\n\r?\n/);
	if (end < 0) return false;
	const head = start.slice(0, end);
	return !/^Received:/im.test(head) && SIGNS.some((sign) => sign.test(head));
}

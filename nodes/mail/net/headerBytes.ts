/** Up to and with the first empty line. */
export function headerBytes(mail: Buffer): Buffer {
	if (mail[0] === 0x0d && mail[1] === 0x0a) return mail.subarray(0, 2);
	const crlf = mail.indexOf('\n\r\n');
	const block = crlf === -1 ? mail : mail.subarray(0, crlf + 3);
	const lf = block.indexOf('\n\n');
	const headers = lf === -1 ? block : block.subarray(0, lf + 2);
	// A copy, so that the body can be freed.
	return headers.length < mail.length ? Buffer.from(headers) : mail;
}

const LF = 0x0a;
const CR = 0x0d;
const LEAD_BYTES = 200;

/** Mends what saving a mail as a file can do: a byte order mark, empty first lines, CR for CRLF. */
export function mendSavedMail(bytes: Buffer): Buffer {
	const lead = /^(?:\xef\xbb\xbf)?(?:[\r\n]+(?=[\w-]+: |From ))?/.exec(
		bytes.toString('latin1', 0, LEAD_BYTES),
	);
	const mail = bytes.subarray(lead?.[0].length);
	if (mail.includes(LF) || !mail.includes(CR)) return mail;
	const mended = Buffer.from(mail);
	for (let index = 0; index < mended.length; index++) if (mended[index] === CR) mended[index] = LF;
	return mended;
}

export interface SampleFile {
	name: string;
	content: string | Buffer;
	type?: string;
	/** Makes it an image that the HTML shows. */
	cid?: string;
}

export interface SampleMail {
	/** Added to the usual ones, or in their place. `null` leaves one out. */
	headers?: Record<string, string | null>;
	text?: string;
	files?: SampleFile[];
}

function filePart({ name, content, type = 'application/octet-stream', cid }: SampleFile) {
	return [
		`Content-Type: ${type}`,
		`Content-Disposition: ${cid ? 'inline' : 'attachment'}; filename*=utf-8''${encodeURIComponent(name)}`,
		...(cid ? [`Content-ID: <${cid}>`] : []),
		'Content-Transfer-Encoding: base64',
		'',
		Buffer.from(content).toString('base64').replace(/.{76}/g, '$&\r\n'),
	];
}

export function sampleMail(subject: string, { headers, text = 'Hello', files }: SampleMail = {}) {
	const head = Object.entries({
		From: 'Billing <billing@example.com>',
		To: 'inbox@example.com',
		Subject: subject,
		Date: 'Wed, 04 Mar 2026 09:30:00 +0000',
		'Message-ID': `<${subject.replace(/\W/g, '')}@example.com>`,
		...headers,
	}).flatMap(([name, value]) => (value === null ? [] : `${name}: ${value}`));
	if (!files) return Buffer.from([...head, '', text, ''].join('\r\n'));

	const images = files.flatMap(({ cid }) => (cid ? `<img src="cid:${cid}">` : [])).join('');
	const body = [
		`Content-Type: text/${images ? 'html' : 'plain'}; charset=utf-8`,
		'',
		text + images,
	];
	const boundary = `b${head.join('').length}`;
	const parts = [body, ...files.map(filePart)].flatMap((part) => [`--${boundary}`, ...part]);
	const type = `Content-Type: multipart/mixed; boundary=${boundary}`;
	return Buffer.from(
		[...head, 'MIME-Version: 1.0', type, '', ...parts, `--${boundary}--`, ''].join('\r\n'),
	);
}

/** Over a Max Email Size of 1 KB. */
export const largeMail = (subject: string) => sampleMail(subject, { text: 'x '.repeat(900) });

export const receivedAt = (date: Date) => ({
	Received: `from a.example.com by b.example.com; ${date.toUTCString()}`,
});

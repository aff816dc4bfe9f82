import { randomUUID } from 'node:crypto';

import { parseMessage } from '../../nodes/mail/parse/parseMessage';

export function parsed(raw: Buffer | string) {
	const options = { encoding: 'auto', preferMessageEncoding: true, detailed: true };
	return parseMessage(Buffer.from(raw), options);
}

/** An email of these headers and this text. A header whose value is empty is left out. */
export function emailOf(headers: Record<string, string>, text: string) {
	const all = {
		'Message-ID': `<${randomUUID()}@example.test>`,
		'Content-Type': 'text/plain; charset=utf-8',
		...headers,
	};
	const lines = Object.entries(all).flatMap(([name, value]) => (value ? `${name}: ${value}` : []));
	return `${lines.join('\n')}\n\n${text}\n`.replace(/\r?\n/g, '\r\n');
}

/** What a mail program writes when the first recipient replies: threaded, with the original quoted. */
export function replyTo(raw: Buffer | string, text: string, headers: Record<string, string> = {}) {
	const { addresses, subject, messageId, references, detail } = parsed(raw);
	const author = addresses.from[0].address;
	const quote = `On Mon, 2 Mar 2026 at 09:00, <${author}> wrote:\n${detail!.text.replace(/^/gm, '> ')}`;
	return emailOf(
		{
			From: addresses.to[0].address,
			To: addresses.replyTo[0]?.address ?? author,
			Subject: `Re: ${subject}`,
			'In-Reply-To': messageId,
			References: [...references, messageId].join(' '),
			...headers,
		},
		headers['Content-Type'] ? text : `${text}\n\n${quote}`,
	);
}

/** The email that a button's mailto link opens. It is in no thread. */
export function pressButton(raw: Buffer | string, label: string) {
	const { addresses, detail } = parsed(raw);
	const [, href] = new RegExp(`href="(mailto:[^"]+)"[^>]*>${label}<`).exec(detail!.html)!;
	const { pathname, searchParams } = new URL(href.replaceAll('&amp;', '&'));
	return emailOf(
		{ From: addresses.to[0].address, To: pathname, Subject: searchParams.get('subject')! },
		searchParams.get('body')!,
	);
}

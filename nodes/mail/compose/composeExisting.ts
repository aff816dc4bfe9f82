import { readHeaderBlock } from '../parse/header/headerBlock';
import { dateAndId, headerBlock, mailHeaders } from './headers';
import { crlfRuns } from './mimeParts';
import type { ExistingMail, OutgoingMail } from './outgoingMail';

const FIELD_NAME = /^([!-9;-~]+)[ \t]*:/;
/** What servers wrote on an earlier way, and what mail programs note in a draft for themselves. */
const NOT_SENT_ON =
	/^(return-path|received(-spf)?|delivered-to|x-original-to|authentication-results|arc-.*|dkim-signature|resent-.*|fcc|x-unsent|x-mozilla-.*|x-(identity|account)-key|x-uid|x-keywords|(x-)?status)$/;

/** The stored email as it was written, with a new Date. Only a draft keeps its Bcc. */
export async function composeExisting(
	mail: OutgoingMail,
	existing: ExistingMail,
	messageId: string,
	isDraft: boolean,
): Promise<Buffer[]> {
	const bytes = await existing.read();
	const { bodyStart } = readHeaderBlock(bytes);
	const ours = [...existing.rewritten, ...mail.headers.map(([name]) => name)];
	const dropped = [...ours, 'Date', 'Message-ID', isDraft ? 'Auto-Submitted' : 'Bcc'].map((name) =>
		name.toLowerCase(),
	);
	const kept = bytes
		.toString('latin1', 0, bodyStart)
		.split(/\r*\n(?![ \t])/)
		.filter((field) => {
			const name = FIELD_NAME.exec(field)?.[1].toLowerCase();
			return name && !dropped.includes(name) && !NOT_SENT_ON.test(name);
		})
		.map((field) => `${field.replace(/\r*\n/g, '\r\n').replace(/\r(?!\n)/g, ' ')}\r\n`);
	const written = headerBlock([
		...mailHeaders(mail, isDraft).filter(([name]) => ours.includes(name)),
		...dateAndId(existing.messageId || messageId),
	]);

	const body = await crlfRuns(bytes.subarray(bodyStart));
	const chunks = [Buffer.from(kept.join(''), 'latin1'), Buffer.from(`${written}\r\n`), ...body];
	if (chunks.at(-1)!.at(-1) !== 0x0a) chunks.push(Buffer.from('\r\n'));
	return chunks;
}

import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';
import pMap from 'p-map';

import { cancelled, MailError } from '../../mail/errors';
import { HEADERS_ONLY } from '../../mail/mailbox/download';
import type { RawMail } from '../../mail/mailbox/mailbox';
import type { Message, MessageHead } from '../../mail/message';
import { NO_BODY } from '../../mail/parse/parseHeadSync';
import { freeFiles, parseMessages } from '../../mail/parse/parseMessages';
import { addHint } from '../nodeError';
import { parseOptionsFor } from './forAnswering';
import { assertItemsFit } from './itemMemory';
import { mailItems } from './mailItems';
import type { ReceiveSettings } from './settings';

const MAILS_AT_ONCE = 8;

/**
 * Only `whole` mail may be moved or deleted as done. On Unreadable Email = Delete removes
 * `unreadable` mail, but outputs and keeps `spared` mail, which its recipient may be able to decrypt.
 */
export type ReadOutcome = 'whole' | 'headersOnly' | 'unreadable' | 'spared' | 'filtered';

type Policy = ReceiveSettings['onUnreadable'];

/** What becomes of an email that cannot be read. */
export type Fate = Exclude<Policy, 'stop'>;

const FATES: Record<Fate, string> = {
	flag: "output all the same. The field 'unreadable' gives the reason",
	skip: "skipped. n8n's log gives the reason",
	delete: "left out, to be deleted. n8n's log gives the reason",
};

export function emails(count: number): string {
	return `${count} ${count === 1 ? 'email' : 'emails'}`;
}

export interface ReceivedMail {
	mail: RawMail;
	head: MessageHead;
	/** Empty for mail that was filtered out or skipped. */
	items: INodeExecutionData[];
	outcome: ReadOutcome;
	/** Only for mail that is unreadable or spared. */
	fate?: Fate;
}

type ParsedMail = Omit<ReceivedMail, 'items'> & { head: Message; isOutput: boolean };

function withoutBody(message: Message, unreadable = ''): Message {
	const empty = { body: NO_BODY, files: [], warnings: [], detail: undefined, isSealed: false };
	return { ...message, ...empty, unreadable };
}

function outcomeOf(mail: RawMail, message: Message, settings: ReceiveSettings): ReadOutcome {
	const { filter, onUnreadable } = settings;
	if (filter.kinds && !filter.kinds.includes(message.kind)) return 'filtered';
	if (message.isSealed && onUnreadable === 'delete') return 'spared';
	if (message.unreadable) return 'unreadable';
	return mail.incomplete ? 'headersOnly' : 'whole';
}

/** Throws under `stop`. Otherwise it logs a warning, and the policy is the email's fate. */
function reportUnreadable(
	host: IExecuteFunctions,
	{ entry: { uid }, place: { folder } }: RawMail,
	{ messageId, unreadable }: Message,
	policy: Policy,
): Fate {
	const subject = uid ? `The email with UID ${uid}` : 'The email';
	if (policy === 'stop') {
		throw new MailError('EMAIL_UNREADABLE', `${subject} is unreadable: ${unreadable}`, {
			advice: "Remove the cause, or set 'On Unreadable Email' to output or skip such emails.",
			details: { uid, folder, messageId },
		});
	}
	// Quoted, as the reason can hold text from the mail.
	const reason = JSON.stringify(unreadable);
	host.logger.warn(`${host.getNode().name}: ${subject} is unreadable (${policy}): ${reason}`, {
		workflowId: host.getWorkflow().id,
		folder,
		messageId,
	});
	return policy;
}

/**
 * The one path from bytes to items, with a result for each mail in order, until `limit` are output.
 * A fault of the host, such as a full disk, is thrown and never blamed on the mail. Deleting is the
 * caller's job, and so is `hintUnreadable`.
 */
export async function receiveItems(
	host: IExecuteFunctions,
	mails: RawMail[],
	settings: ReceiveSettings,
	limit = Infinity,
): Promise<ReceivedMail[]> {
	async function* parseMails(): AsyncIterable<ParsedMail> {
		const sources = mails.map(({ bytes }) => bytes);
		let index = 0;
		let output = 0;
		for await (const parsed of parseMessages(sources, parseOptionsFor(host, settings))) {
			if (host.getExecutionCancelSignal()?.aborted) throw cancelled();
			const mail = mails[index++];
			// What the parser says of a body that was never downloaded means nothing.
			const reason = mail.incomplete === HEADERS_ONLY ? '' : mail.incomplete;
			const message = reason === undefined ? parsed : withoutBody(parsed, reason);
			const outcome = outcomeOf(mail, message, settings);
			const policy = outcome === 'spared' ? 'flag' : settings.onUnreadable;
			const isUnreadable = outcome === 'unreadable' || outcome === 'spared';
			const fate = isUnreadable ? reportUnreadable(host, mail, message, policy) : undefined;
			const isOutput = fate ? fate === 'flag' : outcome !== 'filtered';
			yield { mail, head: message, outcome, fate, isOutput };
			if (isOutput && ++output >= limit) return;
		}
	}

	const withItems = async ({ isOutput, ...parsed }: ParsedMail): Promise<ReceivedMail> => {
		const items = isOutput ? await mailItems(host, parsed.mail, parsed.head, settings) : [];
		assertItemsFit(host, items);
		freeFiles(parsed.head);
		return { ...parsed, head: withoutBody(parsed.head), items };
	};
	return await pMap(parseMails(), withItems, { concurrency: MAILS_AT_ONCE });
}

export function hintUnreadable(host: IExecuteFunctions, mails: Array<{ fate?: Fate }>): void {
	for (const [fate, words] of Object.entries(FATES)) {
		const count = mails.filter((mail) => mail.fate === fate).length;
		if (count === 0) continue;
		const message = `${emails(count)} could not be read and ${count === 1 ? 'was' : 'were'} ${words}.`;
		addHint(host, message, 'warning');
	}
}

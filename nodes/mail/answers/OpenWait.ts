import { domainToASCII } from 'node:url';

import type { RawMail } from '../mailbox/rawMail';
import type { Message, MessageKind } from '../message';
import { headerValue } from '../parse/header/headerBlock';
import { senderCheck } from '../parse/header/senderCheck';
import { readDecision } from './approval';
import { answersDirectly, isRequest } from './token';
import type { Answer, Request, Wait, WaitRows } from './waits';

const AUTOMATIC: MessageKind[] = ['autoReply', 'notification', 'readReceipt', 'complaint'];

/** Older responders mark their email only as bulk. A list that passes a person's email on has an ID. */
function isAutomatic({ kind, headers }: Message): boolean {
	const isBulk = /bulk|junk/i.test(headerValue(headers, 'precedence'));
	return AUTOMATIC.includes(kind) || (isBulk && !headerValue(headers, 'list-id'));
}

export function comparable(address: string): string {
	return address.toLowerCase().replace(/[^@]*$/, (domain) => domainToASCII(domain));
}

/** A wait while it is watched, and the rules on which email answers it. */
export class OpenWait {
	/** When the last finished look in all folders began. */
	lookedAt = 0;
	/** Since when its execution has seemed to be over. */
	endedAt?: number;
	private readonly bounced = new Set<string>();

	constructor(
		public wait: Wait,
		readonly rows: WaitRows,
		private readonly answered: Set<number>,
		private readonly log: (line: string) => void,
	) {}

	get unanswered(): Request[] {
		return this.wait.requests.filter(({ item }) => !this.answered.has(item));
	}

	/** The time of the reminder, and after that the deadline. */
	get dueAt(): number {
		return this.wait.remindAt ?? this.wait.deadline;
	}

	/** Whether the execution has something to do. */
	get isReady(): boolean {
		return this.lookedAt >= this.dueAt || this.answered.size >= this.wait.requests.length;
	}

	/** Records an email of the request's thread as its answer, if it is one. */
	async consider(request: Request, mail: RawMail, message: Message): Promise<void> {
		if (this.answered.has(request.item)) return;
		const answer =
			message.kind === 'bounce'
				? this.readBounce(request, message)
				: this.readReply(request, mail, message);
		if (!answer) return;
		await this.rows.addAnswer(request.item, answer, mail);
		this.answered.add(request.item);
	}

	private readReply(request: Request, mail: RawMail, message: Message): Answer | undefined {
		const isOurs = isRequest(message) || request.messageIds.includes(message.messageId);
		const isDraft = mail.entry.flags.some((flag) => flag.toLowerCase() === '\\draft');
		if (isOurs || isDraft || isAutomatic(message)) return undefined;

		const authors = message.addresses.from.map(({ address }) => comparable(address));
		const isAsked = authors.length === 1 && request.to.includes(authors[0]);
		// Folders such as Gmail's All Mail also hold what the mailbox's owner adds to the thread.
		if (authors.includes(request.from) && !isAsked) return undefined;

		const detail = message.detail!;
		if (!this.wait.isApproval) return { outcome: 'replied', text: detail.newText };
		if (!isAsked || senderCheck(message, mail.place.trustedChecker).result === 'fail') {
			const reason = isAsked ? 'its sender check failed' : 'its sender was not in To';
			this.log(`The email ${message.messageId} cannot approve or decline, as ${reason}`);
			return undefined;
		}
		// Further down the thread, a yes answers somebody else's question.
		const isClear = answersDirectly(message, request) && !mail.incomplete && !message.unreadable;
		return { outcome: isClear ? readDecision(detail) : 'replied', text: detail.newText };
	}

	/** A request has bounced once nobody in To can answer it. A delay is no bounce. */
	private readBounce({ item, to, others }: Request, message: Message): Answer | undefined {
		const reported = message.detail?.bounce?.recipients ?? [];
		const failed = reported.filter(({ action }) => action === 'failed');
		for (const { recipient } of failed) this.bounced.add(`${item} ${comparable(recipient)}`);
		const isFailure = reported.length > 0 ? failed.length > 0 : !/delay/i.test(message.subject);
		// A bounce may name no address, or the one that the recipient's mail is forwarded to.
		const hasBounced =
			to.length + others.length === 1
				? isFailure
				: to.every((address) => this.bounced.has(`${item} ${address}`));
		return hasBounced ? { outcome: 'bounced', text: '' } : undefined;
	}
}

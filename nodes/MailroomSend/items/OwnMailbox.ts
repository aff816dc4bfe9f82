import type { IExecuteFunctions, INode } from 'n8n-workflow';

import { batched } from '../../mail/async';
import { MailError, toMailError } from '../../mail/errors';
import { findSpecialFolder } from '../../mail/imap/list';
import { storeFlags } from '../../mail/imap/store';
import { type Access, AccountSession } from '../../mail/mailbox/AccountSession';
import { downloadBatch } from '../../mail/mailbox/download';
import {
	emailNotFound,
	findByMessageId,
	type FoundMail,
	locate,
	type MailAddress,
	type UidAddress,
} from '../../mail/mailbox/locate';
import type { Mailbox, RawMail } from '../../mail/mailbox/mailbox';
import { connectionContext } from '../../shared/account/connectionContext';
import { readImapAccountForSending } from '../../shared/account/readAccount';
import { DEFAULT_MAX_MESSAGE_KB } from '../../shared/emailItem/settings';

/** A larger email is downloaded alone, which bounds the memory that a batch takes. */
const BATCHED_BYTES = 1024 * 1024;

type Wanted = { folder: string; address: MailAddress };

/** What happens to an email in the sender's mailbox once an item's email has gone. */
export interface MailboxChange {
	type: 'markAnswered' | 'removeDraft';
	folder: string;
	address: UidAddress;
}

/** The sender's IMAP account. Items that ask for emails at the same time share the round trips. */
export class OwnMailbox extends AccountSession {
	readonly isAvailable: boolean;
	private drafts?: string;

	constructor(
		host: IExecuteFunctions,
		{ parameters, credentials }: INode,
		trace: boolean,
		signal = host.getExecutionCancelSignal(),
	) {
		super(() => readImapAccountForSending(host), connectionContext(host, { trace, signal }));
		this.isAvailable =
			parameters.authentication === 'oAuth2' || !credentials || 'mailroomImapApi' in credentials;
	}

	get isUsed(): boolean {
		return this.account !== undefined;
	}

	/** The credential is optional in the editor, so whatever needs it says so before anything goes. */
	assertAvailable(whatNeedsIt: string): void {
		if (this.isAvailable) return;
		throw new MailError('INVALID_SETTING', `${whatNeedsIt} needs an IMAP credential`, {
			advice: "Choose one under 'IMAP Credential', at the top of this node.",
		});
	}

	async draftsFolder(): Promise<string> {
		return (this.drafts ??= await this.use(
			async () => await findSpecialFolder(await this.imap(), 'drafts'),
		));
	}

	readonly locate = this.inFolder('read', async (mailbox, wanted: Wanted[]) => {
		const addresses = wanted.map(({ address }) => address);
		return (await locate(mailbox, addresses)).map((found) => ({ place: mailbox.place, found }));
	});

	/** The copies of the email in the first folder that has it. */
	readonly findByMessageId = batched(async (ids: string[]): Promise<FoundMail[][]> => {
		const found = await this.use(async () => await findByMessageId(this, ids));
		return ids.map((id) => found.get(id) ?? []);
	});

	async download(found: FoundMail): Promise<RawMail> {
		const { size, uid } = found.entry;
		const mail = await this.downloadAll(found, size > BATCHED_BYTES ? uid : 'small');
		if (mail instanceof MailError) throw mail;
		return mail;
	}

	/** A received email is looked for by its Message-ID if it has been moved since. */
	async change(change: MailboxChange): Promise<void> {
		const { type, address } = change;
		const failure = await this.changeAll(change).catch(toMailError);
		if (!failure) return;
		const messageId = type === 'markAnswered' && address.origin?.messageId;
		const copies = messageId ? await this.findByMessageId(messageId) : [];
		if (copies.length === 0) throw failure;
		await Promise.all(
			copies.map(({ folder, entry: { uid } }) =>
				this.change({ type, folder, address: { uid, uidValidity: '' } }),
			),
		);
	}

	private readonly changeAll = this.inFolder('write', async (mailbox, changes: MailboxChange[]) => {
		const addresses = changes.map(({ address }) => address);
		const found = await locate(mailbox, addresses);
		const uids = [...new Set(found.flatMap((one) => (one instanceof MailError ? [] : one[0].uid)))];
		if (changes[0].type === 'removeDraft') await mailbox.apply({ type: 'delete' }, uids);
		else await storeFlags(await this.imap(), uids, 'add', ['\\Answered']);
		return found.map((one) => (one instanceof MailError ? one : undefined));
	});

	private readonly downloadAll = this.inFolder('read', async (mailbox, wanted: FoundMail[]) => {
		const entries = new Map(wanted.map(({ entry }) => [entry.uid, entry]));
		const maxBytes = DEFAULT_MAX_MESSAGE_KB * 1024;
		const mails = await downloadBatch(mailbox, [...entries.values()], { maxBytes });
		return wanted.map(
			({ entry: { uid } }) =>
				mails.find(({ entry }) => entry.uid === uid) ?? emailNotFound(mailbox.place, `UID ${uid}`),
		);
	});

	/** Joins the calls for one folder and `batch`, and runs them with that folder open. */
	private inFolder<Input extends { folder: string }, Output>(
		access: Access,
		run: (mailbox: Mailbox, inputs: Input[]) => Promise<Output[]>,
	): (input: Input, batch?: string) => Promise<Output> {
		const join = batched((inputs: Input[]) =>
			this.use(async () => await run(await this.mailbox(inputs[0].folder, access), inputs)),
		);
		return async (input, batch = '') => await join(input, `${batch} ${input.folder}`);
	}
}

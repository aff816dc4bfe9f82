import type { IExecuteFunctions, INode } from 'n8n-workflow';

import { batched } from '../../mail/async';
import { MailError, toMailError } from '../../mail/errors';
import { findSpecialFolder } from '../../mail/imap/list';
import { storeFlags } from '../../mail/imap/store';
import { AccountSession } from '../../mail/mailbox/AccountSession';
import { downloadBatch } from '../../mail/mailbox/download';
import { findByMessageId, type FoundMail } from '../../mail/mailbox/findByMessageId';
import {
	emailNotFound,
	locate,
	type MailAddress,
	type UidAddress,
} from '../../mail/mailbox/locate';
import type { MailboxPlace, MailEntry } from '../../mail/mailbox/mailbox';
import type { RawMail } from '../../mail/mailbox/rawMail';
import { connectionContext } from '../../shared/account/connectionContext';
import { readImapAccountForSending } from '../../shared/account/readAccount';
import { DEFAULT_MAX_MESSAGE_KB } from '../../shared/emailItem/settings';

/** A larger email is downloaded alone, which bounds the memory that a batch takes. */
const BATCHED_BYTES = 1024 * 1024;

interface Located {
	place: MailboxPlace;
	found: MailEntry[] | MailError;
}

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

	async locate(folder: string, address: MailAddress): Promise<Located> {
		return await this.locateAll({ folder, address }, folder);
	}

	/** The copies of the email in the first folder that has it. */
	readonly findByMessageId = batched(async (ids: string[]): Promise<FoundMail[][]> => {
		const found = await this.use(async () => await findByMessageId(this, ids));
		return ids.map((id) => found.get(id) ?? []);
	});

	async download(found: FoundMail): Promise<RawMail> {
		const { folder, entry } = found;
		const batch = entry.size > BATCHED_BYTES ? entry.uid : 'small';
		const mail = await this.downloadAll(found, `${batch} ${folder}`);
		if (mail instanceof MailError) throw mail;
		return mail;
	}

	/** A received email is looked for by its Message-ID if it has been moved since. */
	async change(change: MailboxChange): Promise<void> {
		const { type, folder, address } = change;
		const failure = await this.changeAll(change, folder).catch(toMailError);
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

	private readonly changeAll = batched(
		async (changes: MailboxChange[]): Promise<Array<MailError | undefined>> =>
			await this.use(async () => {
				const mailbox = await this.mailbox(changes[0].folder, 'write');
				const addresses = changes.map(({ address }) => address);
				const found = await locate(mailbox, addresses);
				const uids = [...new Set(found.flatMap((one) => (Array.isArray(one) ? one[0].uid : [])))];
				if (changes[0].type === 'removeDraft') await mailbox.apply({ type: 'delete' }, uids);
				else await storeFlags(await this.imap(), uids, 'add', ['\\Answered']);
				return found.map((one) => (one instanceof MailError ? one : undefined));
			}),
	);

	private readonly locateAll = batched(
		async (wanted: Array<{ folder: string; address: MailAddress }>): Promise<Located[]> =>
			await this.use(async () => {
				const mailbox = await this.mailbox(wanted[0].folder, 'read');
				const addresses = wanted.map(({ address }) => address);
				return (await locate(mailbox, addresses)).map((found) => ({ place: mailbox.place, found }));
			}),
	);

	private readonly downloadAll = batched(
		async (wanted: FoundMail[]): Promise<Array<RawMail | MailError>> =>
			await this.use(async () => {
				const mailbox = await this.mailbox(wanted[0].folder, 'read');
				const entries = new Map(wanted.map(({ entry }) => [entry.uid, entry]));
				const mails = await downloadBatch(mailbox, [...entries.values()], {
					maxBytes: DEFAULT_MAX_MESSAGE_KB * 1024,
				});
				return wanted.map(
					({ entry: { uid } }) =>
						mails.find(({ entry }) => entry.uid === uid) ??
						emailNotFound(mailbox.place, `UID ${uid}`),
				);
			}),
	);
}

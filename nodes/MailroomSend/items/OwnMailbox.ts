import type { IExecuteFunctions, INode } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import { AccountConnection } from '../../mail/mailbox/AccountConnection';
import { downloadBatch } from '../../mail/mailbox/download';
import type { FoundMail } from '../../mail/mailbox/findByMessageId';
import { emailNotFound } from '../../mail/mailbox/locate';
import type { RawMail } from '../../mail/mailbox/rawMail';
import { SerialConnection } from '../../mail/send/SerialConnection';
import { connectionContext } from '../../shared/account/connectionContext';
import { readImapAccountForSending } from '../../shared/account/readAccount';
import { DEFAULT_MAX_MESSAGE_KB } from '../../shared/emailItem/settings';

/** The sender's own mailbox, over IMAP. It connects at first use, and serves one caller at a time. */
export class OwnMailbox {
	readonly isAvailable: boolean;
	private connection?: SerialConnection;

	constructor(
		private readonly host: IExecuteFunctions,
		{ parameters, credentials }: INode,
		private readonly trace: boolean,
	) {
		this.isAvailable =
			parameters.authentication === 'oAuth2' || !credentials || 'mailroomImapApi' in credentials;
	}

	/** The credential is optional in the editor, so whatever needs it says so before anything goes. */
	assertAvailable(whatNeedsIt: string): void {
		if (this.isAvailable) return;
		throw new MailError('INVALID_SETTING', `${whatNeedsIt} needs an IMAP credential`, {
			advice: "Choose one under 'IMAP Credential', at the top of this node.",
		});
	}

	async use<T>(work: (connection: AccountConnection) => Promise<T>): Promise<T> {
		const { host, trace } = this;
		if (!this.connection) {
			const account = await readImapAccountForSending(host);
			const context = connectionContext(host, { trace, signal: host.getExecutionCancelSignal() });
			this.connection ??= new SerialConnection(new AccountConnection(account, context));
		}
		return await this.connection.use(work);
	}

	async download({ folder, entry }: FoundMail): Promise<RawMail> {
		return await this.use(async (connection) => {
			const mailbox = await connection.mailbox(folder, 'read');
			const [mail] = await downloadBatch(mailbox, [entry], {
				maxBytes: DEFAULT_MAX_MESSAGE_KB * 1024,
			});
			if (mail) return mail;
			throw emailNotFound(mailbox.place, `UID ${entry.uid}`);
		});
	}

	async close(): Promise<void> {
		await this.connection?.close();
	}
}

import { MailError, toMailError } from '../errors';
import { connectImap } from '../imap/connectImap';
import { Destination, type DestinationOptions } from '../imap/Destination';
import { ImapMailbox } from '../imap/ImapMailbox';
import type { ImapSession } from '../imap/ImapSession';
import { findSpecialFolder } from '../imap/list';
import { selectFolder } from '../imap/select';
import type { ConnectionContext, MailboxAccount } from '../net/account';
import { Appender } from './Appender';
import type { Mailbox } from './mailbox';
import { openMailbox } from './openMailbox';

export type Access = 'read' | 'write';

/**
 * The one connection to an account that serves all items of a run, in any folder. A link that broke
 * is opened again when next needed. A failure to connect is kept, so that each item does not try.
 */
export class AccountConnection {
	private session?: Promise<ImapSession>;
	private pop3?: Promise<Mailbox>;
	private trashFolder?: string;
	private selected?: { typed: string; access: Access; mailbox: ImapMailbox };
	private readonly destinations = new Map<string, Promise<Destination>>();
	private readonly appenders = new Map<string, Appender>();
	/** Of each folder when it was first opened, since the UIDs in hand hold only under that one. */
	private readonly uidValidities = new Map<string, string>();

	constructor(
		readonly account: MailboxAccount,
		readonly context: ConnectionContext,
	) {}

	async imap(): Promise<ImapSession> {
		if (this.account.protocol === 'pop3') {
			throw new MailError('NOT_SUPPORTED', 'POP3 cannot do this operation', {
				advice: 'POP3 can only get and delete emails. Use an IMAP credential.',
			});
		}
		if (!this.session || !(await this.session).usable) {
			this.selected = undefined;
			this.destinations.clear();
			this.session = connectImap(this.account, this.context, async (session) => session);
		}
		return await this.session;
	}

	/** Good until another folder is asked for. */
	async mailbox(typed: string, access: Access): Promise<Mailbox> {
		if (this.account.protocol === 'pop3') {
			if (!this.pop3 || !(await this.pop3).usable) {
				this.pop3 = openMailbox(this.account, typed, this.context);
			}
			return await this.pop3;
		}
		const session = await this.imap();
		const { selected } = this;
		if (
			selected?.access === access &&
			[selected.typed, selected.mailbox.place.folder].includes(typed)
		) {
			return selected.mailbox;
		}
		this.selected = undefined;
		const place = await selectFolder(session, typed, { readOnly: access === 'read' });
		if ((this.uidValidities.get(place.folder) ?? place.uidValidity) !== place.uidValidity) {
			throw new MailError(
				'UID_OUTDATED',
				`The folder "${place.folder}" was replaced during the run`,
				{
					advice: 'Get the emails again, as their UIDs have changed.',
				},
			);
		}
		this.uidValidities.set(place.folder, place.uidValidity);
		this.selected = { typed, access, mailbox: new ImapMailbox(session, place) };
		return this.selected.mailbox;
	}

	async destination(typed: string, options: DestinationOptions = {}): Promise<Destination> {
		const session = await this.imap();
		const key = `${options.create} ${typed}`;
		if (!this.destinations.has(key)) {
			this.destinations.set(key, Destination.find(session, typed, options));
		}
		return await this.destinations.get(key)!;
	}

	/** One for each folder, however it is typed, so that its mail stays in order. */
	async appender(typed: string): Promise<Appender> {
		const { folder, end } = await this.destination(typed);
		if (!this.appenders.has(folder)) this.appenders.set(folder, new Appender(this, folder, end));
		return this.appenders.get(folder)!;
	}

	async trash(): Promise<Destination> {
		this.trashFolder ??= await findSpecialFolder(await this.imap(), 'trash');
		return await this.destination(this.trashFolder);
	}

	/** Why IMAP could not connect, if it could not. */
	async failure(): Promise<MailError | undefined> {
		return await this.session?.then(() => undefined, toMailError);
	}

	/** Commits nothing, and so never throws: whoever deletes over POP3 closes that mailbox. */
	async close(): Promise<void> {
		await this.session?.then((session) => session.close()).catch(() => {});
		await this.pop3?.then((mailbox) => mailbox.close()).catch(() => {});
	}
}

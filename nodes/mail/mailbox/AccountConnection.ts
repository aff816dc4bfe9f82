import { MailError, toMailError } from '../errors';
import { connectImap, type ConnectOptions } from '../imap/connectImap';
import { Destination, type DestinationOptions } from '../imap/Destination';
import { ImapMailbox } from '../imap/ImapMailbox';
import type { ImapSession } from '../imap/ImapSession';
import { findSpecialFolder } from '../imap/list';
import { selectFolder } from '../imap/select';
import type { ConnectionContext, MailboxAccount } from '../net/account';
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
	/** Each folder's UIDVALIDITY when it was first opened. If it changes, the run's UIDs are void. */
	private readonly uidValidities = new Map<string, string>();

	constructor(
		readonly account: MailboxAccount,
		readonly context: ConnectionContext,
	) {}

	async imap(): Promise<ImapSession> {
		return (await this.openSession()) ?? (await this.connect(async () => {}));
	}

	/** Good until another folder is asked for. `field` is the label of the parameter that names it. */
	async mailbox(typed: string, access: Access, field?: string): Promise<Mailbox> {
		if (this.account.protocol === 'pop3') {
			if (!this.pop3 || !(await this.pop3).usable) {
				this.pop3 = openMailbox(this.account, typed, this.context);
			}
			return await this.pop3;
		}
		let session = await this.openSession();
		const { selected } = this;
		const names = [selected?.typed, selected?.mailbox.place.folder];
		if (session && selected?.access === access && names.includes(typed)) return selected.mailbox;

		this.selected = undefined;
		let refusal: unknown;
		const select = async (on: ImapSession): Promise<void> => {
			refusal = undefined;
			await selectFolder(on, typed, { readOnly: access === 'read', field }).catch(
				(error: MailError) => {
					// A folder that cannot be opened must not cost the other items their connection.
					if (!['FOLDER_NOT_FOUND', 'COMMAND_REFUSED'].includes(error.code)) throw error;
					refusal = error;
				},
			);
		};
		if (session) await select(session);
		else session = await this.connect(select, { selects: true });
		if (refusal) throw refusal;

		const place = session.place!;
		if ((this.uidValidities.get(place.folder) ?? place.uidValidity) !== place.uidValidity) {
			const message = `The folder "${place.folder}" was replaced during the run`;
			throw new MailError('UID_OUTDATED', message, {
				advice: 'Get the emails again, as their UIDs have changed.',
			});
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

	async trash(): Promise<Destination> {
		this.trashFolder ??= await findSpecialFolder(await this.imap(), 'trash');
		return await this.destination(this.trashFolder, { mayRemember: true });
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

	private async openSession(): Promise<ImapSession | undefined> {
		const session = await this.session;
		return session?.usable ? session : undefined;
	}

	private async connect(
		first: (session: ImapSession) => Promise<void>,
		options?: ConnectOptions,
	): Promise<ImapSession> {
		if (this.account.protocol === 'pop3') {
			throw new MailError('NOT_SUPPORTED', 'POP3 cannot do this operation', {
				advice: 'POP3 can only get and delete emails. Use an IMAP credential.',
			});
		}
		this.selected = undefined;
		this.destinations.clear();
		const begin = (session: ImapSession): Promise<ImapSession> =>
			first(session).then(() => session);
		this.session = connectImap(this.account, this.context, begin, options);
		return await this.session;
	}
}

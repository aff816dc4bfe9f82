import type { IDataObject } from 'n8n-workflow';

import type { ExistingMail, Header, OutgoingFile } from '../../mail/compose/outgoingMail';
import type { Address, AddressField, BodyPart } from '../../mail/message';
import type { ItemParameters } from '../../shared/parameters/readParameters';
import type { ItemFiles } from './ItemFiles';
import type { MailboxChange } from './OwnMailbox';
import type { Sending } from './sending';
import type { MessageBody } from './text';

export interface ItemInput extends ItemParameters {
	sending: Sending;
	index: number;
	/** Where one email covers several items: their indexes, of which `index` is the first. */
	group?: number[];
	json: IDataObject;
	files: ItemFiles;
}

/** What the default idempotency key of an email is made from. */
export interface KeySource {
	/** Names the email that is answered or passed on. */
	id: string;
	/** It is answered only once, whatever the answer says. Otherwise only a repeat is held back. */
	isOnce: boolean;
	/** Files whose content can differ from one answer to the next. */
	files?: OutgoingFile[];
	/** What 0.2.0 made its key from. Without `recipients`, they are the same as now. */
	former?: { id: string; recipients?: Address[] };
}

/** What an operation makes of an item, before the options that all operations share. */
export interface Draft {
	addresses: Partial<Record<AddressField, Address[]>>;
	subject: string;
	body: MessageBody;
	files: OutgoingFile[];
	headers: Header[];
	/** Adds what an outsider wrote. It comes last, so that its `cid:` references reach no file of ours. */
	quote?: (body: BodyPart) => BodyPart;
	/** The images of the quoted HTML, by Content-ID. */
	quotedImages?: Map<string, OutgoingFile>;
	existing?: ExistingMail;
	change?: MailboxChange;
	/** An idempotency key that takes the place of the option Idempotency Key and of `keySource`. */
	key?: string;
	keySource?: KeySource;
	/** Counts towards the hourly limit on automatic replies. */
	isAutomaticReply?: boolean;
	/** What looks like a mistake, but may be meant. The editor shows these. */
	hints?: string[];
	/** For the output's `warnings`. */
	warnings?: string[];
}

/** An item that is left out, where that is no error. */
export interface Skipped {
	/** Says why, for the output's `response`. */
	skipped: string;
	/** Without a reason, the editor gives no hint about the item. */
	reason?: 'empty' | 'loopGuard';
}

/** An error with `details.item` is reported for that item of the group. */
export type ReadDraft = (input: ItemInput) => Promise<Draft | Skipped>;

import type { IDataObject } from 'n8n-workflow';

import type { Header, OutgoingFile } from '../../mail/compose/outgoingMail';
import type { Address, AddressField, BodyPart } from '../../mail/message';
import type { ItemFiles } from './ItemFiles';
import type { ItemParameters } from './sending';

export interface ItemInput {
	json: IDataObject;
	get: ItemParameters;
	files: ItemFiles;
	/** The account's user name, where that is an address. */
	accountAddress?: Address;
	/** Tells this node from every other, on any n8n. */
	nodeTag: string;
}

/** What an operation makes of an item, before the options that all operations share. */
export interface Draft {
	addresses: Partial<Record<AddressField, Address[]>>;
	subject: string;
	body: BodyPart;
	files: OutgoingFile[];
	headers: Header[];
	/** Adds what an outsider wrote. It comes last, so that its `cid:` references reach no file of ours. */
	quote?: (body: BodyPart) => BodyPart;
	/** The images of the quoted HTML, by Content-ID. */
	quotedImages?: Map<string, OutgoingFile>;
	/** The received mail's `id`, from which the default idempotency key is made. */
	answers?: string;
}

/** Returns why the item is left out, where that is no error. */
export type ReadDraft = (input: ItemInput) => Promise<Draft | { skipped: string }>;

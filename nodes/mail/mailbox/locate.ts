import { MailError } from '../errors';
import { fetchHeads } from './fetchHeads';
import { findInFolder } from './findByMessageId';
import type { Mailbox, MailboxPlace, MailEntry } from './mailbox';
import { isMailOfAccount, mailId } from './mailId';

/** What a received item says of its email. A field that the item lacks is `undefined`. */
export interface Origin {
	id?: string;
	folder?: string;
	/** The node's Folder is not spelled as the item's is, so it may be another folder. */
	folderOverridden: boolean;
	messageId?: string;
}

export interface UidAddress {
	uid: string;
	/** Empty if it is not known. */
	uidValidity: string;
	/** What the item that gave the UID says of the email. */
	origin?: Origin;
}

export interface IdAddress {
	messageId: string;
	/** Where to look first, when no folder is named. */
	likelyFolder?: string;
}

export type MailAddress = UidAddress | IdAddress;

/** For each address, the email that it means (a Message-ID can mean copies), or why there is none. */
export async function locate(
	mailbox: Mailbox,
	addresses: MailAddress[],
): Promise<Array<MailEntry[] | MailError>> {
	const byUid = addresses.filter((address) => 'uid' in address);
	const entries = await mailbox.describe([...new Set(byUid.map(({ uid }) => uid))]);
	const doubtful = new Set(byUid.filter((one) => isDoubtful(mailbox, one)).map(({ uid }) => uid));
	const toConfirm = entries.filter(({ uid }) => doubtful.has(uid));
	const headed = await fetchHeads(mailbox, toConfirm);
	const entryOf = new Map(entries.map((entry) => [entry.uid, entry]));
	const headOf = new Map(headed.map(({ entry, head }) => [entry.uid, head]));
	const messageIds = addresses.flatMap((address) => ('uid' in address ? [] : address.messageId));
	const copiesOf = await findInFolder(mailbox, messageIds);

	return addresses.map((address) => {
		if (!('uid' in address)) {
			const { messageId } = address;
			return copiesOf.get(messageId) ?? emailNotFound(mailbox.place, `Message-ID ${messageId}`);
		}
		const { uid, origin } = address;
		const entry = entryOf.get(uid);
		const fault = placeFault(mailbox.place, address);
		if (fault || !entry) return fault ?? emailNotFound(mailbox.place, `UID ${uid}`);
		const agrees =
			!isDoubtful(mailbox, address) || origin!.messageId === headOf.get(uid)?.messageId;
		return agrees ? [entry] : mismatch(`UID ${uid} names another email here than the item's`);
	});
}

export function emailNotFound({ folder }: MailboxPlace, name: string): MailError {
	return new MailError('EMAIL_NOT_FOUND', `There is no email with ${name} in "${folder}"`, {
		advice: 'It may have been moved or deleted. Check the folder, or get the email again.',
	});
}

function mismatch(message: string): MailError {
	return new MailError('EMAIL_MISMATCH', message, {
		advice: "Use the credential with which the item was received, and leave 'Folder' empty.",
	});
}

function placeFault(place: MailboxPlace, address: UidAddress): MailError | undefined {
	const { uid, uidValidity, origin } = address;
	if (origin?.id && !isMailOfAccount(origin.id, place.accountKey)) {
		return mismatch(`The item with UID ${uid} was received from another account`);
	}
	// Folders can share a UIDVALIDITY, as they often do on Exchange.
	if (origin?.folderOverridden && origin.folder !== place.folder) {
		return mismatch(`The item's UID ${uid} is one of "${origin.folder}", not of "${place.folder}"`);
	}
	if (!uidValidity || uidValidity === place.uidValidity) return undefined;
	const message = `UID ${uid} belongs to UIDVALIDITY ${uidValidity}, which "${place.folder}" does not have`;
	return new MailError('UID_OUTDATED', message, {
		advice: 'The folder was rebuilt, or the item is from another account. Get the email again.',
	});
}

/** An item's ID proves the place at which it was received. Anywhere else its Message-ID must agree. */
function isDoubtful({ place }: Mailbox, { uid, origin }: UidAddress): boolean {
	return Boolean(origin?.messageId) && origin!.id !== mailId(place, uid);
}

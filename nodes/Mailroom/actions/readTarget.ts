import type { IDataObject } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import { isUid } from '../../mail/imap/uidSets';
import type { MailAddress, Origin, UidAddress } from '../../mail/mailbox/locate';
import { expressionsIn } from '../../shared/parameters/expressions';
import { readFolder, readNamedFolder } from '../../shared/parameters/folderField';
import { readChoice, readList, readText, readWords } from '../../shared/parameters/readValue';
import type { InputItem } from './ActionRun';

/** One email that an input item names. */
export interface Target<Address extends MailAddress = MailAddress> extends InputItem {
	folder: string;
	address: Address;
}

export function readUidTargets(item: InputItem): Array<Target<UidAddress>> {
	const { get, json } = item;
	const folder = sourceFolder(item);
	const typedValidity = readText(get('options.uidValidity', ''));
	return readUids(item).map((uid) => {
		const isOwn = uid === readText(json.uid);
		// Another folder's UIDVALIDITY says nothing of a UID that was typed for this one.
		const inherited = isOwn || folder === json.folder ? readText(json.uidValidity) : '';
		const origin = isOwn ? originOf(json, folder) : undefined;
		return { ...item, folder, address: { uid, uidValidity: typedValidity || inherited, origin } };
	});
}

/** For the operations that have 'Find By'. */
export function readTargets(item: InputItem): Target[] {
	const { get, json, index } = item;
	if (readChoice(get('findBy', ''), 'Find By', ['uid', 'messageId']) === 'uid') {
		return readUidTargets(item);
	}
	const entered = readText(get('messageId', ''));
	if (entered === '') assertLeftEmpty(item, 'messageId', 'Message-ID');
	const typed = entered || readText(json.messageId);
	const id = /^<?\s*([^\s<>]+)\s*>?$/.exec(typed)?.[1];
	if (!id) {
		throw new MailError(
			'INVALID_INPUT',
			`'Message-ID' of item ${index} is not one ID: "${typed}"`,
			{
				advice: 'Enter one ID, such as <1042@example.com>.',
			},
		);
	}
	return [{ ...item, folder: sourceFolder(item), address: { messageId: `<${id}>` } }];
}

export function readRequiredFolder({ get, index }: InputItem, name: string, label: string): string {
	return readNamedFolder(get(name, ''), label, index);
}

/** An expression that gives nothing must not come to mean the item's own email, or INBOX. */
function assertLeftEmpty({ node, index }: InputItem, name: string, label: string): void {
	const [expression] = expressionsIn(node, name);
	// An AI Agent may leave the folder open, as a person may.
	if (expression === undefined || (name === 'folder' && expression.includes('$fromAI('))) return;
	throw new MailError(
		'INVALID_INPUT',
		`The expression in '${label}' gives nothing for item ${index}`,
		{
			advice: `Correct the expression, or clear '${label}' to use the input item's.`,
		},
	);
}

function sourceFolder(item: InputItem): string {
	const { get, json, connection } = item;
	if (connection.account.protocol === 'pop3') return 'INBOX';
	const typed = readFolder(get('folder', ''));
	if (typed === '') assertLeftEmpty(item, 'folder', 'Folder');
	return typed || textOf(json.folder) || 'INBOX';
}

function readUids(item: InputItem): string[] {
	const { get, json, index, connection } = item;
	const typed = get('uid', '');
	if (readText(typed) === '') assertLeftEmpty(item, 'uid', 'UID');
	const value = readText(typed) === '' ? json.uid : typed;
	const isImap = connection.account.protocol === 'imap';
	// A UIDL may hold any character but a space.
	const uids = [...new Set(isImap ? readWords(value) : readList(value, /\s/))];
	if (uids.length === 0) {
		throw new MailError('INVALID_INPUT', `'UID' is empty, and item ${index} has no field 'uid'`, {
			advice: "Fill in 'UID', or pass in an item that Mailroom has received.",
		});
	}
	const wrong = isImap && uids.find((uid) => !isUid(uid));
	if (!wrong) return uids;
	throw new MailError('INVALID_INPUT', `"${wrong}" in 'UID' of item ${index} is not an IMAP UID`, {
		advice: "Enter whole numbers, as in the field 'uid' of an item that was received over IMAP.",
	});
}

function textOf(value: unknown): string | undefined {
	return typeof value === 'string' ? value : undefined;
}

function originOf(json: IDataObject, sourceFolder: string): Origin {
	// Workflows often put an ID or a folder of their own in these fields.
	const id = textOf(json.id)?.match(/^[0-9a-f]{32}$/)?.[0];
	const folder = textOf(json.folder);
	const wasReceived = Boolean(id ?? json.uidValidity);
	const folderOverridden = wasReceived && Boolean(folder) && folder !== sourceFolder;
	return { id, folder, folderOverridden, messageId: textOf(json.messageId) };
}

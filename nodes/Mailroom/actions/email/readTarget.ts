import type { IDataObject } from 'n8n-workflow';

import { MailError } from '../../../mail/errors';
import { isUid } from '../../../mail/imap/uidSets';
import type { Access } from '../../../mail/mailbox/AccountSession';
import type { MailAddress, UidAddress } from '../../../mail/mailbox/locate';
import { isMailOfAccount } from '../../../mail/mailbox/mailId';
import { accountKey } from '../../../mail/net/account';
import {
	addressOf,
	isReceived,
	mailIdOf,
	type ReceivedEmail,
} from '../../../shared/emailItem/ReceivedEmails';
import { readFolder } from '../../../shared/parameters/folderField';
import { readChoice, readList, readText, readWords } from '../../../shared/parameters/readValue';
import type { InputItem } from '../ActionRun';

/** One email that an input item names. */
export interface Target<Address extends MailAddress = MailAddress> extends InputItem {
	/** Empty where a Message-ID is to be looked for in all folders. */
	folder: string;
	address: Address;
	/** The item that was made when the email was received, if the execution has it. */
	email?: ReceivedEmail;
}

/** A plain path to a field `uid`, as dragging a field into 'UID' writes it. */
const UID_FIELD = /^\s*(\$(?:\((?:'[^']*'|"[^"]*")\))?[\w.()[\]]+)\.uid\s*$/;
const UID_ADVICE =
	"Enter whole numbers, as in the field 'uid' of an item that was received over IMAP.";

/** A UID, and what the workflow knows of the email that has it. */
interface KnownUid {
	uid: string;
	fields: IDataObject;
	email?: ReceivedEmail;
}

export function readUidTargets(item: InputItem, access: Access): Array<Target<UidAddress>> {
	const typedFolder = readSourceFolder(item);
	const typedValidity = readText(item.get('options.uidValidity', ''));
	const typed = readOptional(item, 'uid', 'UID');
	const known =
		readText(typed) === ''
			? ownUids(item, typedFolder, access)
			: knownUids(item, typed, fieldsBesideUid(item), typedFolder);
	return known.map(({ uid, fields, email }) => {
		if (access === 'write')
			item.run.emails.assertNotGuessed(item.index, item.expressions('uid'), uid);
		const folder = typedFolder || textOf(fields.folder) || fallbackFolder(item, uid, access);
		const address = addressOf({ ...fields, uid }, folder);
		if (typedValidity) address.uidValidity = typedValidity;
		return { ...item, folder, address, email };
	});
}

/** For the operations that have 'Find By'. */
export function readTargets(item: InputItem): Target[] {
	const { get, json, index } = item;
	const { emails } = item.run;
	if (readChoice(get('findBy', ''), 'Find By', ['uid', 'messageId']) === 'uid') {
		return readUidTargets(item, 'read');
	}
	const typed =
		readText(readOptional(item, 'messageId', 'Message-ID')) ||
		readText(json.messageId) ||
		readText(emails.of(index, 'read').json.messageId);
	const id = /^<?\s*([^\s<>]+)\s*>?$/.exec(typed)?.[1];
	if (!id) {
		throw invalid(
			`'Message-ID' of item ${index} is not one ID: "${typed}"`,
			'Enter one ID, such as <1042@example.com>.',
		);
	}
	const messageId = `<${id}>`;
	const likelyFolder = textOf((emails.named(index, messageId)[0]?.json ?? json).folder);
	return [{ ...item, folder: readSourceFolder(item), address: { messageId, likelyFolder } }];
}

/** For what removes an email. An agent that names a UID has made its own decision. */
export function assertStandsForEmail({ run, index, expressions }: InputItem): void {
	const isAgents = expressions('uid').some((code) => /\$fromAI/i.test(code));
	const placeholder = !isAgents && run.emails.placeholderOf(index);
	if (!placeholder) return;
	const { nodeName, standsFor } = placeholder;
	const event = standsFor === 'failure' ? 'failed' : "gave nothing, with 'Always Output Data' on";
	throw invalid(
		`Item ${index} only tells that '${nodeName}' ${event}`,
		`Its email was left where it is. To act on it in that case too, decide so with an If node after '${nodeName}', or use an error output.`,
	);
}

function invalid(message: string, advice: string): MailError {
	return new MailError('INVALID_INPUT', message, { advice });
}

function textOf(value: unknown): string {
	return typeof value === 'string' ? value : '';
}

function isImap({ connection }: InputItem): boolean {
	return connection.account.protocol === 'imap';
}

/** An empty field means the item's own email. An expression that gives nothing must not. */
function readOptional(item: InputItem, name: string, label: string): unknown {
	// An AI Agent may leave open where the email is, as a person may.
	const mayBeOpen = name === 'folder' && item.expressions(name).join().includes('$fromAI(');
	if (mayBeOpen || !item.gaveNothing(name)) return item.get(name, '');
	throw invalid(
		`The expression in '${label}' gives nothing for item ${item.index}`,
		`Correct the expression, or clear '${label}' to use the item's own email.`,
	);
}

function readSourceFolder(item: InputItem): string {
	return isImap(item) ? readFolder(readOptional(item, 'folder', 'Folder')) : 'INBOX';
}

/** Every folder has its own UID 1, 2, 3, so a guess could change the wrong email. */
function fallbackFolder(
	{ run: { emails }, index }: InputItem,
	uid: string,
	access: Access,
): string {
	if (access === 'read') return textOf(emails.allOf(index)[0]?.json.folder) || 'INBOX';
	throw invalid(
		`'Folder' is needed for UID ${uid} of item ${index}`,
		"No email that an earlier node received has this UID. Choose the 'Folder' that holds it.",
	);
}

/** With 'UID' empty: the email that the item comes from, or the one that its own fields name. */
function ownUids(item: InputItem, typedFolder: string, access: Access): KnownUid[] {
	const { json, index } = item;
	const { emails } = item.run;
	const uids = splitUids(item, json.uid);
	const paired = emails.allOf(index);
	// A field `uid` can also be Append's, or have nothing to do with email, such as a user's ID.
	const namesEmail =
		uids.length > 0 &&
		!isReceived(json) &&
		(paired.length === 0 ||
			(!emails.isAppended(json) && (!isImap(item) || uids.every((uid) => isUid(uid)))));
	if (!namesEmail) {
		const email = emails.of(index, access);
		const [uid] = readUids(item, email.json.uid);
		if (uid) return [{ uid, fields: email.json, email }];
		throw invalid(
			`The email of item ${index} has no UID`,
			'Some servers do not tell the new UID of a moved email. Get it by its Message-ID first.',
		);
	}
	// A single `uid` that won over the pairing has put its email on the item's trail.
	const stranger = uids.find((uid) =>
		Array.isArray(json.uid) || uids.length > 1
			? emails.named(index, uid).length === 0
			: emails.namedNear(index, uid).length === 0,
	);
	if (stranger && paired.length > 0 && !json.uidValidity) {
		throw invalid(
			`Item ${index} has the field 'uid' with ${stranger}, but comes from the email with UID ${paired[0].json.uid}`,
			"Say which is meant: drag that 'uid' into 'UID'.",
		);
	}
	return knownUids(item, json.uid, json, typedFolder);
}

/** Where 'UID' is mapped, as in `{{ $('Read').item.json.uid }}`, the other fields of that item. */
function fieldsBesideUid(item: InputItem): IDataObject {
	const expressions = item.expressions('uid');
	const holder = UID_FIELD.exec(expressions[0] ?? '')?.[1];
	if (!holder || expressions.length > 1) return {};
	if (holder === '$json') return item.json;
	const names = ['id', 'uid', 'uidValidity', 'folder', 'messageId'];
	const list = names.map((name) => `${holder}.${name}`).join();
	const values = item.run.host.evaluateExpression(`{{ [${list}] }}`, item.index) as unknown[];
	return Object.fromEntries(names.map((name, at) => [name, values[at]])) as IDataObject;
}

function knownUids(
	item: InputItem,
	value: unknown,
	beside: IDataObject,
	typedFolder: string,
): KnownUid[] {
	const besideUids = new Set(splitUids(item, beside.uid));
	const uids = readUids(item, value);
	if (uids.length === 0) throw invalid(`'UID' of item ${item.index} holds no UID`, UID_ADVICE);
	return uids.map((uid) => {
		const fields = besideUids.has(uid) ? beside : {};
		const email = emailWithUid(item, uid, fields, typedFolder);
		return { uid, fields: email?.json ?? fields, email };
	});
}

/** The received email that has `uid`, and that agrees with the fields that came with the UID. */
function emailWithUid(
	{ run: { emails }, index, connection }: InputItem,
	uid: string,
	beside: IDataObject,
	typedFolder: string,
): ReceivedEmail | undefined {
	if (emails.isAppended(beside)) return undefined;
	const id = mailIdOf(beside);
	const validity = readText(beside.uidValidity);
	// A node in between may have kept only the UID. It is still that of the item's own email, so a
	// 'Folder' that names another folder must be refused, and not searched for the same number.
	const isPassedOn = readText(beside.uid) !== '' && !validity;
	const isOwn = (json: IDataObject): boolean => isPassedOn && emails.comesFrom(index, json);
	const agrees = ({ json }: ReceivedEmail): boolean =>
		readText(json.uid) === uid &&
		(id ? json.id === id : !validity || readText(json.uidValidity) === validity) &&
		(id !== undefined || !typedFolder || json.folder === typedFolder || isOwn(json));
	const isOfAccount = ({ json }: ReceivedEmail): boolean =>
		isMailOfAccount(readText(json.id), accountKey(connection.account));

	// An email of another account that lies behind the item is kept, so that `locate` refuses it.
	const near = emails.namedNear(index, uid).filter(agrees);
	const found =
		near.length > 0 ? near : emails.namedAnywhere(uid).filter(agrees).filter(isOfAccount);
	// After Aggregate, the item's own emails can have one UID in several folders.
	const inTyped = found.find(({ json }) => json.folder === typedFolder && isOwn(json));
	if (inTyped) return inTyped;
	const ours = found.length > 1 ? found.filter(isOfAccount) : found;
	const folders = [...new Set(ours.map(({ json }) => `"${json.folder}"`))];
	if (folders.length < 2 || id) return ours[0] ?? found[0];
	throw invalid(
		`UID ${uid} of item ${index} is that of an email in ${folders.join(' and in ')}`,
		"Choose the 'Folder' that is meant.",
	);
}

function splitUids(item: InputItem, value: unknown): string[] {
	// A UIDL may hold any character but a space.
	return [...new Set(isImap(item) ? readWords(value) : readList(value, /\s/))];
}

function readUids(item: InputItem, value: unknown): string[] {
	const uids = splitUids(item, value);
	const wrong = isImap(item) && uids.find((uid) => !isUid(uid));
	if (!wrong) return uids;
	throw invalid(`"${wrong}" in 'UID' of item ${item.index} is not an IMAP UID`, UID_ADVICE);
}

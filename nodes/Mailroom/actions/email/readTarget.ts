import type { IDataObject, INodeProperties } from 'n8n-workflow';

import { MailError } from '../../../mail/errors';
import { isUid } from '../../../mail/imap/uidSets';
import type { Access } from '../../../mail/mailbox/AccountSession';
import type { MailAddress, UidAddress } from '../../../mail/mailbox/locate';
import { isMailOfAccount } from '../../../mail/mailbox/mailbox';
import { accountKey } from '../../../mail/net/account';
import { traceOption } from '../../../shared/account/connectionContext';
import { imapOnly } from '../../../shared/account/fields';
import {
	addressOf,
	isReceived,
	mailIdOf,
	type ReceivedEmail,
} from '../../../shared/emailItem/ReceivedEmails';
import { optionsField } from '../../../shared/parameters/fields';
import { folderField, NO_FOLDER, readFolder } from '../../../shared/parameters/folderField';
import { choiceField, textField } from '../../../shared/parameters/plainFields';
import { readChoice, readList, readText, readWords } from '../../../shared/parameters/readValue';
import type { InputItem } from '../ActionRun';

const uidField = textField('uid', 'UID', {
	placeholder: 'e.g. 1042',
	description: "As in the field 'uid' of a received item. IMAP takes several, separated by commas.",
	hint: 'Leave empty for the email that the item comes from',
});

const sourceFolderField = folderField('folder', 'Folder', {
	default: NO_FOLDER,
	required: false,
	description: 'Where the email is',
	hint: 'Leave empty for the folder in which an earlier node received the email',
	displayOptions: imapOnly,
});

const uidValidityOption = textField('uidValidity', 'UID Validity', {
	description: "The folder's UIDVALIDITY when the UID was read. If it has changed, the item fails.",
	hint: 'Leave empty for that of the received email',
	displayOptions: imapOnly,
});

type Fields = INodeProperties[];

/** The fields for `naming` an email, with an operation's `own` fields and options. */
export function targetFields(
	own: Fields = [],
	options: Fields = [],
	naming = [uidField, sourceFolderField],
): Fields {
	return [...naming, ...own, optionsField([...options, uidValidityOption, traceOption])];
}

export const findByFields: Fields = [
	choiceField('findBy', 'Find By', {
		options: [
			{ name: 'UID', value: 'uid' },
			{ name: 'Message-ID', value: 'messageId' },
		],
	}),
	{ ...uidField, displayOptions: { show: { findBy: ['uid'] } } },
	textField('messageId', 'Message-ID', {
		placeholder: 'e.g. <1042@example.com>',
		description: 'With or without angle brackets',
		hint: "Leave empty to use the input item's Message-ID",
		displayOptions: { show: { findBy: ['messageId'] } },
	}),
	{
		...sourceFolderField,
		hint: 'Leave empty for the folder of the received email. A Message-ID is then looked for in all folders.',
	},
];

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

/** What the workflow knows of an email: its received item, or else a UID and the fields beside it. */
type Known = Pick<Target, 'email'> & { fields: IDataObject };

export function readUidTargets(item: InputItem, access: Access): Array<Target<UidAddress>> {
	const { index, run } = item;
	const typedFolder = readSourceFolder(item);
	const typed = readOptional(item, 'uid', 'UID');
	const known =
		readText(typed) === ''
			? ownEmails(item, access)
			: emailsByUid(item, typed, fieldsBesideUid(item));
	for (const uid of access === 'write' ? splitUids(item, typed) : []) {
		run.emails.assertNotGuessed(index, item.expressions('uid'), uid);
	}
	return known.map(({ fields, email }) => {
		const fallback = access === 'read' && (run.emails.firstOf(index)?.json.folder || 'INBOX');
		const folder = typedFolder || textOf(fields.folder) || textOf(fallback);
		// Every folder has its own UID 1, 2, 3, so a guess could change the wrong email.
		if (!folder) {
			throw invalid(
				`'Folder' is needed for UID ${fields.uid} of item ${index}`,
				"No email that an earlier node received has this UID. Choose the 'Folder' that holds it.",
			);
		}
		const address = addressOf(fields, folder);
		address.uidValidity = readText(item.get('options.uidValidity')) || address.uidValidity;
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
	const placeholder = !isAgents && run.emails.trailOf(index).placeholder;
	if (!placeholder) return;
	throw invalid(
		`Item ${index} only tells that ${placeholder}`,
		'Its email was left where it is. To act on it in that case too, decide so with an If node after that node, or use an error output.',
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

/** With 'UID' empty: the email that the item comes from, or those that its own field `uid` names. */
function ownEmails(item: InputItem, access: Access): Known[] {
	const { json, index } = item;
	const { emails } = item.run;
	const uids = splitUids(item, json.uid);
	const paired = emails.firstOf(index);
	// A field `uid` can also be Append's, or have nothing to do with email, such as a user's ID.
	const isOther = emails.all.isAppended(json) || (isImap(item) && !uids.every(isUid));
	if (uids.length === 0 || isReceived(json) || (paired && isOther)) {
		const email = emails.of(index, access);
		if (readUids(item, email.json.uid).length > 0) return [{ fields: email.json, email }];
		throw invalid(
			`The email of item ${index} has no UID`,
			'Some servers do not tell the new UID of a moved email. Get it by its Message-ID first.',
		);
	}
	// A single `uid` that won over the pairing has put its email on the item's trail.
	const isList = Array.isArray(json.uid) || uids.length > 1;
	const stranger = uids.find(
		(uid) => !emails.named(index, uid).some((one) => isList || emails.isNear(index, one.json)),
	);
	if (!stranger || !paired || json.uidValidity) return emailsByUid(item, json.uid, json);
	throw invalid(
		`Item ${index} has the field 'uid' with ${stranger}, but comes from the email with UID ${paired.json.uid}`,
		"Say which is meant: drag that 'uid' into 'UID'.",
	);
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

function emailsByUid(item: InputItem, value: unknown, beside: IDataObject): Known[] {
	const { all } = item.run.emails;
	const besideUids = new Set(splitUids(item, beside.uid));
	const uids = readUids(item, value);
	if (uids.length === 0) throw invalid(`'UID' of item ${item.index} holds no UID`, UID_ADVICE);
	return uids.map((uid) => {
		const fields = besideUids.has(uid) ? beside : {};
		const named = all.isAppended(fields) ? undefined : emailWithUid(item, uid, fields);
		const email = named && all.atLatestPlace(named);
		return { fields: email?.json ?? { ...fields, uid }, email };
	});
}

/** The received email that has or had `uid`, and that agrees with the fields that came with the UID. */
function emailWithUid(
	item: InputItem,
	uid: string,
	beside: IDataObject,
): ReceivedEmail | undefined {
	const { index, run, connection } = item;
	const [id, validity] = [mailIdOf(beside), readText(beside.uidValidity)];
	const folder = readSourceFolder(item);
	const isOfAccount = (json: IDataObject): boolean =>
		isMailOfAccount(readText(json.id), accountKey(connection.account));
	const found = run.emails.named(index, uid, (json) => {
		// The item's own email is kept although it is of another account, so that `locate` refuses it.
		const isNear = run.emails.isNear(index, json);
		if (!isNear && !isOfAccount(json)) return false;
		if (id) return json.id === id;
		// Likewise if a node has kept only its UID: another 'Folder' must not be searched for that number.
		const isPassedOn = 'uid' in beside && !validity && isNear;
		const isInFolder = !folder || json.folder === folder || isPassedOn;
		return isInFolder && (!validity || readText(json.uidValidity) === validity);
	});
	const ours = found.filter(({ json }) => isOfAccount(json));
	const inFolder = ours.find(({ json }) => json.folder === folder);
	const folders = [...new Set(ours.map(({ json }) => `"${json.folder}"`))].reverse();
	if (inFolder || id || folders.length < 2) return inFolder ?? ours[0] ?? found[0];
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

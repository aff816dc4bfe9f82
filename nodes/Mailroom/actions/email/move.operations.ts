import type { IDataObject, INodeProperties } from 'n8n-workflow';

import { MailError } from '../../../mail/errors';
import type { Destination } from '../../../mail/imap/Destination';
import type { Relocation } from '../../../mail/mailbox/mailbox';
import { imapOnly } from '../../../shared/account/fields';
import { folderField, NO_FOLDER, readNamedFolder } from '../../../shared/parameters/folderField';
import { switchField } from '../../../shared/parameters/plainFields';
import type { InputItem, Operation } from '../ActionRun';
import { type Change, changeEmails } from './changeEmails';
import { targetFields } from './readTarget';

type FindDestination = () => Promise<Destination>;

function fieldsWithDestination(name: string, label: string): INodeProperties[] {
	const createFolder = switchField('createFolder', 'Create Folder', {
		description: 'Whether to create the folder that gets the email if it does not exist',
	});
	return targetFields([folderField(name, label, { default: NO_FOLDER })], [createFolder]);
}

function readRoute(item: InputItem, name: string, field: string): [FindDestination, plan: object] {
	const folder = readNamedFolder(item.get(name), field, item.index);
	// Of several items, none is changed before every destination has been checked.
	const mayRemember = item.run.host.getInputData().length === 1;
	const plan = { folder, field, create: item.isOn('options.createFolder'), mayRemember };
	const explain = (error: MailError): never => {
		if (error.code !== 'FOLDER_NOT_FOUND' || plan.create) throw error;
		const advice = error.advice.replace(/^Create it/, "Turn on the option 'Create Folder'");
		throw new MailError(error.code, error.message, { ...error, advice });
	};
	return [() => item.connection.destination(folder, plan).catch(explain), plan];
}

export function newPlace({ folder, uidValidity, uids }: Relocation, uid: string): IDataObject {
	return { uid: uids.get(uid) ?? '', uidValidity, folder };
}

function moving(destination: FindDestination, plan?: object): Change {
	return {
		plan,
		async check(mailbox) {
			await destination();
			await mailbox.checkAction({ type: 'delete' });
		},
		async apply(uids, mailbox) {
			const to = await destination();
			if (to.folder === mailbox.place.folder) return () => ({});
			const relocation = await to.move(uids);
			return (uid) => newPlace(relocation, uid);
		},
		goneFields: async () => ({ uid: '', uidValidity: '', folder: (await destination()).folder }),
	};
}

function copying(destination: FindDestination, plan: object): Change {
	return {
		plan,
		check: destination,
		async apply(uids) {
			const relocation = await (await destination()).copy(uids);
			return (uid) => ({ copy: newPlace(relocation, uid) });
		},
	};
}

const deletion: Change = {
	check: (mailbox) => mailbox.checkAction({ type: 'delete' }),
	async apply(uids, mailbox) {
		await mailbox.apply({ type: 'delete' }, uids);
		if (mailbox.traits.snapshot) await mailbox.close();
		return () => ({ deleted: true });
	},
	goneFields: async () => ({ deleted: true }),
};

export const move: Operation = {
	name: 'Move',
	value: 'move',
	action: 'Move an email',
	description: 'Move an email to another folder',
	displayOptions: imapOnly,
	fields: fieldsWithDestination('moveTo', 'Move To'),
	run: (run) => changeEmails(run, (item) => moving(...readRoute(item, 'moveTo', 'Move To'))),
};

export const copy: Operation = {
	name: 'Copy',
	value: 'copy',
	action: 'Copy an email',
	description: 'Put a copy of an email in another folder. On Gmail this adds a label.',
	displayOptions: imapOnly,
	fields: fieldsWithDestination('copyTo', 'Copy To'),
	run: (run) => changeEmails(run, (item) => copying(...readRoute(item, 'copyTo', 'Copy To'))),
};

export const moveToTrash: Operation = {
	name: 'Move to Trash',
	value: 'moveToTrash',
	action: 'Move an email to the trash',
	description: "Move an email to the account's Trash folder, whatever it is called",
	displayOptions: imapOnly,
	fields: targetFields(),
	run: (run) => changeEmails(run, (item) => moving(() => item.connection.trash())),
};

export const deleteEmail: Operation = {
	name: 'Delete',
	value: 'delete',
	action: 'Delete an email',
	description: 'Remove an email from its folder for good, without going through the Trash',
	fields: targetFields(),
	run: (run) => changeEmails(run, () => deletion),
};

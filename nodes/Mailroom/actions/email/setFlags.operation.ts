import type { IDataObject, INodeProperties, INodePropertyOptions } from 'n8n-workflow';

import { MailError } from '../../../mail/errors';
import { checkStorable, storeFlags } from '../../../mail/imap/store';
import { imapOnly } from '../../../shared/account/fields';
import { readFlags } from '../../../shared/parameters/readValue';
import type { InputItem } from '../ActionRun';
import { emailOptionsField, sourceFolderField, uidField } from '../fields';
import type { Operation } from '../operation';
import { type Change, changeEmails } from './changeEmails';

interface Plan {
	add: string[];
	remove: string[];
}

const flagChoices: INodePropertyOptions[] = [
	{ name: 'Answered', value: 'answered' },
	{
		name: 'Deleted',
		value: 'deleted',
		description: 'Marks the email, and leaves it in its folder',
	},
	{ name: 'Draft', value: 'draft' },
	{ name: 'Flagged', value: 'flagged' },
	{ name: 'Read', value: 'seen' },
];

function flagFields(verb: 'Add' | 'Remove'): INodeProperties[] {
	const prefix = verb.toLowerCase();
	return [
		{
			displayName: `${verb} Flags`,
			name: `${prefix}Flags`,
			type: 'multiOptions',
			default: [],
			options: flagChoices,
		},
		{
			displayName: `${verb} Keywords`,
			name: `${prefix}Keywords`,
			type: 'string',
			default: '',
			placeholder: 'e.g. $Processed, Invoice',
			description: 'Words of your own, separated by commas. Mail programs show them as tags.',
		},
	];
}

function readPlan({ get, index }: InputItem): Plan {
	const [add, remove] = ['add', 'remove'].map((verb) => [
		...new Set([...readFlags(get(`${verb}Flags`, [])), ...readFlags(get(`${verb}Keywords`, ''))]),
	]);
	const both = add.find((flag) => remove.some((one) => one.toLowerCase() === flag.toLowerCase()));
	if (!both && add.length + remove.length > 0) return { add, remove };
	const fault = both ? `both adds and removes ${both}` : 'has no flag to add or remove';
	throw new MailError('INVALID_SETTING', `Item ${index} ${fault}`, {
		advice: 'Choose at least one flag or keyword, and each on one side only.',
	});
}

const flagging: Change<Plan> = {
	readPlan,
	async check({ add, remove }, _mailbox, connection): Promise<void> {
		checkStorable(await connection.imap(), [...add, ...remove]);
	},
	async apply({ add, remove }, uids, mailbox, connection): Promise<(uid: string) => IDataObject> {
		const session = await connection.imap();
		await storeFlags(session, uids, 'add', add);
		await storeFlags(session, uids, 'remove', remove);
		const flagsOf = new Map((await mailbox.describe(uids)).map(({ uid, flags }) => [uid, flags]));
		return (uid) => ({ flags: flagsOf.get(uid) ?? [] });
	},
};

export const setFlags: Operation = {
	option: {
		name: 'Set Flags',
		value: 'setFlags',
		action: 'Set the flags of an email',
		description: 'Mark an email as read, unread, flagged or answered, or change its keywords',
		displayOptions: imapOnly,
	},
	fields: [
		uidField,
		sourceFolderField,
		...flagFields('Add'),
		...flagFields('Remove'),
		emailOptionsField(),
	],
	execute: async (host) => await changeEmails(host, flagging),
};

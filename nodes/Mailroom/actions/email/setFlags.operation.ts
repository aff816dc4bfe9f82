import type { INodeProperties, INodePropertyOptions } from 'n8n-workflow';

import { MailError } from '../../../mail/errors';
import { DELETED, resolveFlags } from '../../../mail/imap/flags';
import { checkStorable, storeFlags, storeLabels } from '../../../mail/imap/store';
import { imapOnly } from '../../../shared/account/fields';
import { textField } from '../../../shared/parameters/plainFields';
import { readList } from '../../../shared/parameters/readValue';
import type { InputItem, Operation } from '../ActionRun';
import { type Change, changeEmails } from './changeEmails';
import { assertStandsForEmail, targetFields } from './readTarget';

type Plan = Record<'add' | 'remove' | 'addLabels' | 'removeLabels', string[]>;

const flagChoices: INodePropertyOptions[] = [
	{ name: 'Answered', value: 'answered' },
	{ name: 'Deleted', value: 'deleted', description: 'The email stays in its folder' },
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
		textField(`${prefix}Keywords`, `${verb} Keywords`, {
			placeholder: 'e.g. $Processed, Invoice',
			description: 'Words of your own, separated by commas. Mail programs show them as tags.',
		}),
		textField(`${prefix}Labels`, `${verb} Gmail Labels`, {
			placeholder: 'e.g. Invoices/Paid, Important',
			description: 'Labels, separated by commas. Only Gmail has them.',
		}),
	];
}

function readPlan({ get, index }: InputItem): Plan {
	const [typedAdd, typedRemove] = ['add', 'remove'].map((verb) =>
		[get(`${verb}Flags`, []), get(`${verb}Keywords`, '')].flatMap((value) => readList(value)),
	);
	const { present: add, absent: remove } = resolveFlags(typedAdd, typedRemove);
	const [addLabels, removeLabels] = [readList(get('addLabels')), readList(get('removeLabels'))];
	const both = addLabels.find((label) => removeLabels.map(bareLabel).includes(bareLabel(label)));
	const plan = { add, remove, addLabels, removeLabels };
	if (!both && Object.values(plan).flat().length > 0) return plan;
	const fault = both ? `both adds and removes the label ${both}` : 'has no flag to add or remove';
	throw new MailError('INVALID_SETTING', `Item ${index} ${fault}`, {
		advice: 'Choose at least one flag, keyword or label, and each on one side only.',
	});
}

function flagging(item: InputItem): Change {
	const plan = readPlan(item);
	if (plan.add.includes(DELETED)) assertStandsForEmail(item);
	return {
		plan,
		async check() {
			const session = await item.connection.imap();
			checkStorable(session, [...plan.add, ...plan.remove]);
			// For no emails, this only checks that the server has labels.
			await storeLabels(session, [], 'add', [...plan.addLabels, ...plan.removeLabels]);
		},
		async apply(uids, mailbox) {
			const session = await item.connection.imap();
			await storeFlags(session, uids, 'add', plan.add);
			await storeFlags(session, uids, 'remove', plan.remove);
			await storeLabels(session, uids, 'add', plan.addLabels);
			const entries = new Map((await mailbox.describe(uids)).map((entry) => [entry.uid, entry]));
			// Last, as an email that loses the label of this folder leaves it.
			await storeLabels(session, uids, 'remove', plan.removeLabels);
			const removed = new Set(plan.removeLabels.map(bareLabel));
			return (uid) => {
				const { flags = [], labels } = entries.get(uid) ?? {};
				const kept = labels?.filter((label) => !removed.has(bareLabel(label)));
				return { flags, ...(kept && { labels: kept }) };
			};
		},
	};
}

function bareLabel(label: string): string {
	return label.replace(/^\\/, '').toLowerCase();
}

export const setFlags: Operation = {
	name: 'Set Flags',
	value: 'setFlags',
	action: 'Set the flags or labels of an email',
	description: 'Mark an email as read, unread or flagged, or change its keywords or Gmail labels',
	displayOptions: imapOnly,
	fields: targetFields([...flagFields('Add'), ...flagFields('Remove')]),
	run: (run) => changeEmails(run, flagging),
};

import type { INodeProperties } from 'n8n-workflow';

import { MailError } from '../../../mail/errors';
import { DELETED } from '../../../mail/imap/flags';
import { type MailAction, removesMail } from '../../../mail/mailbox/mailbox';
import { afterReceiveFields, outputField } from '../../../shared/emailItem/fields';
import { filtersField } from '../../../shared/emailItem/filterFields';
import { getManyOptions } from '../../../shared/emailItem/optionFields';
import { assertFiltersFilled } from '../../../shared/emailItem/readFilter';
import { checkDirectory } from '../../../shared/emailItem/saveToDirectory';
import {
	readAction,
	readReceiveSettings,
	type ReceiveSettings,
} from '../../../shared/emailItem/settings';
import { optionsField } from '../../../shared/parameters/fields';
import { mailboxFolderFields, readMailboxFolder } from '../../../shared/parameters/folderField';
import { choiceField } from '../../../shared/parameters/plainFields';
import { readChoice } from '../../../shared/parameters/readValue';
import type { ActionRun, InputItem } from '../ActionRun';

export const orderField = choiceField('order', 'Order', {
	description: 'By arrival in the mailbox',
	options: [
		{ name: 'Oldest First', value: 'oldest' },
		{ name: 'Newest First', value: 'newest' },
	],
});

/** The fields of Get Many and Wait, with the operation's `own` limits and order. */
export function receivingFields(own: INodeProperties[]): INodeProperties[] {
	return [
		...mailboxFolderFields(),
		...own,
		...afterReceiveFields('afterReceive', 'After Receiving'),
		outputField,
		filtersField,
		optionsField(getManyOptions),
	];
}

/** One account and set of parameters. Input items that agree in these share the first one's request. */
export interface ReceiveRequest extends InputItem {
	folder: string;
	settings: ReceiveSettings;
	action?: MailAction;
	newestFirst: boolean;
	/** Equal for requests that differ only in their filters and limits. */
	groupKey: string;
}

function readRequest(item: InputItem): ReceiveRequest {
	const { get, run } = item;
	const { account } = item.connection;
	// Checked first, because a Move To that is left from IMAP is hidden, and so empty.
	if (account.protocol === 'pop3' && get('afterReceive') === 'move') {
		throw new MailError('NOT_SUPPORTED', 'POP3 cannot move emails', {
			advice: "Set 'After Receiving' to Leave on Server or Delete, or use IMAP.",
		});
	}
	const action = readAction(get, 'afterReceive');
	const removes = action !== undefined && removesMail(action);
	assertFiltersFilled(item, removes);
	const settings = readReceiveSettings(get, run.host.getTimezone());
	if (removes && settings.headersOnly) {
		throw new MailError('INVALID_SETTING', "With 'Headers Only', no email is moved or deleted", {
			advice: "Turn off 'Headers Only', or pass the items on to the Move or Delete operation.",
		});
	}
	const { filter } = settings;
	// Mail that is marked as deleted stays in the folder, and would fill the limit of every later run.
	if (action?.type === 'markDeleted' && !filter.withFlags?.includes(DELETED)) {
		filter.withoutFlags = [...(filter.withoutFlags ?? []), DELETED];
	}
	const folder = readMailboxFolder(get('folder', 'INBOX'), account);
	// Takes the choices' labels too, which is what a person types and a model guesses.
	const order = String(get('order') ?? '').replace(/[\s_-]*first\s*$/i, '');
	const newestFirst = readChoice(order, 'Order', ['oldest', 'newest']) === 'newest';
	// The options as they were typed: `settings` holds File Path as a function, which JSON drops.
	const shared = [item.accountId, folder, action, newestFirst, settings.output, get('options')];
	const groupKey = JSON.stringify([...shared, !filter.body]);
	return { ...item, folder, settings, action, newestFirst, groupKey };
}

/** The distinct requests. Those in a row that can share their downloads and one After Receiving are a group. */
export async function readRequestGroups(
	run: ActionRun,
	readLimits: (item: InputItem) => unknown,
): Promise<ReceiveRequest[][]> {
	const known = new Set<string>();
	const groups: ReceiveRequest[][] = [];
	await run.readItems(async (item) => {
		const request = readRequest(item);
		const { saveTo, filter } = request.settings;
		const key = JSON.stringify([request.groupKey, filter, readLimits(item)]);
		if (known.has(key)) return [];
		if (saveTo) await checkDirectory(run.host.helpers, saveTo.directory);
		known.add(key);
		if (request.groupKey !== groups.at(-1)?.[0].groupKey) groups.push([]);
		groups.at(-1)!.push(request);
		return [];
	});
	return groups;
}

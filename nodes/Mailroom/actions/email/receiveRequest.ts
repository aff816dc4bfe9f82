import { MailError } from '../../../mail/errors';
import { DELETED } from '../../../mail/imap/flags';
import type { AccountSession } from '../../../mail/mailbox/AccountSession';
import { type MailAction, removesMail } from '../../../mail/mailbox/mailbox';
import { assertFiltersFilled } from '../../../shared/emailItem/readFilter';
import { checkDirectory } from '../../../shared/emailItem/saveToDirectory';
import {
	readAction,
	readReceiveSettings,
	type ReceiveSettings,
} from '../../../shared/emailItem/settings';
import { readMailboxFolder } from '../../../shared/parameters/folderField';
import { type GetParameter, readChoice } from '../../../shared/parameters/readValue';
import type { ActionRun, InputItem } from '../ActionRun';

/** One account and set of parameters. Input items that agree in these share a request. */
export interface ReceiveRequest<Limits = unknown> {
	/** Of the first such item. */
	index: number;
	connection: AccountSession;
	folder: string;
	settings: ReceiveSettings;
	action?: MailAction;
	newestFirst: boolean;
	limits: Limits;
	/** Equal for requests that differ only in their filters and limits. */
	groupKey: string;
}

function readRequest<Limits>(item: InputItem, limits: Limits): ReceiveRequest<Limits> {
	const { index, get, connection, run } = item;
	const { account } = connection;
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
	const shared = [account, folder, action, newestFirst, settings.output, get('options')];
	const groupKey = JSON.stringify([...shared, !filter.body]);
	return { index, connection, folder, settings, action, newestFirst, limits, groupKey };
}

export async function readReceiveRequests<Limits>(
	run: ActionRun,
	readLimits: (get: GetParameter) => Limits,
): Promise<Array<ReceiveRequest<Limits>>> {
	const known = new Set<string>();
	return await run.readItems(async (item) => {
		const request = readRequest(item, readLimits(item.get));
		const { attachments, filter } = request.settings;
		const key = JSON.stringify([request.groupKey, filter, request.limits]);
		if (known.has(key)) return [];
		if (attachments.type === 'directory') {
			await checkDirectory(run.host.helpers, attachments.directory);
		}
		known.add(key);
		return [request];
	});
}

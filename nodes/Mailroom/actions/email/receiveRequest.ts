import type { IExecuteFunctions } from 'n8n-workflow';

import { MailError } from '../../../mail/errors';
import { type MailAction, removesMail } from '../../../mail/mailbox/mailbox';
import type { MailboxAccount } from '../../../mail/net/account';
import { readMailboxAccount } from '../../../shared/account/readAccount';
import { refuseEmptyFilters } from '../../../shared/emailItem/readFilter';
import {
	readAction,
	readReceiveSettings,
	type ReceiveSettings,
} from '../../../shared/emailItem/settings';
import { readNamedFolder } from '../../../shared/parameters/folderField';
import { type GetParameter, readChoice } from '../../../shared/parameters/readValue';

/** One account and set of parameters. Input items that agree in these share a job. */
export interface ReceiveRequest<Limits = unknown> {
	account: MailboxAccount;
	folder: string;
	settings: ReceiveSettings;
	action?: MailAction;
	newestFirst: boolean;
	limits: Limits;
}

export async function readReceiveRequest<Limits>(
	host: IExecuteFunctions,
	itemIndex: number,
	readLimits: (get: GetParameter) => Limits,
): Promise<ReceiveRequest<Limits>> {
	const get: GetParameter = (name, fallback) => host.getNodeParameter(name, itemIndex, fallback);
	const settings = readReceiveSettings(get, host.getTimezone());
	const action = readAction(get, 'afterReceive');
	if (action && removesMail(action) && settings.headersOnly) {
		throw new MailError('INVALID_SETTING', "With 'Headers Only', no email is moved or deleted", {
			advice: "Turn off 'Headers Only', or pass the items on to the Move or Delete operation.",
		});
	}
	if (action && removesMail(action)) refuseEmptyFilters(host.getNode(), get);
	const { filter } = settings;
	// Such mail stays in the folder, and would fill the limit of every later run.
	if (action?.type === 'markDeleted' && !filter.withFlags?.includes('\\Deleted')) {
		filter.withoutFlags = [...(filter.withoutFlags ?? []), '\\Deleted'];
	}
	return {
		account: await readMailboxAccount(host, itemIndex),
		folder: readNamedFolder(get('folder', 'INBOX'), 'Folder'),
		settings,
		action,
		newestFirst: readChoice(get('order', ''), 'Order', ['oldest', 'newest']) === 'newest',
		limits: readLimits(get),
	};
}

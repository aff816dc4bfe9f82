import type { IExecuteFunctions, INode, INodeProperties } from 'n8n-workflow';

import { MailError } from '../../../mail/errors';
import { DELETED } from '../../../mail/imap/flags';
import { type MailAction, removesMail } from '../../../mail/mailbox/mailbox';
import type { MailboxAccount } from '../../../mail/net/account';
import { readMailboxAccount } from '../../../shared/account/readAccount';
import { refuseEmptyFilters } from '../../../shared/emailItem/readFilter';
import { checkDirectory } from '../../../shared/emailItem/saveToDirectory';
import {
	readAction,
	readReceiveSettings,
	type ReceiveSettings,
} from '../../../shared/emailItem/settings';
import {
	assertNoBlankPart,
	assertNotBlanked,
	expressionParameters,
	valueAt,
} from '../../../shared/parameters/expressions';
import { readMailboxFolder } from '../../../shared/parameters/folderField';
import { type GetParameter, readChoice } from '../../../shared/parameters/readValue';

/** One account and set of parameters. Input items that agree in these share a request. */
export interface ReceiveRequest<Limits = unknown> {
	/** Of the first such item. */
	itemIndex: number;
	account: MailboxAccount;
	folder: string;
	settings: ReceiveSettings;
	action?: MailAction;
	newestFirst: boolean;
	limits: Limits;
}

/** How an operation reads what is its own. */
export interface RequestForm<Limits> {
	fields: INodeProperties[];
	readLimits(get: GetParameter): Limits;
}

/** An expression may leave these blank. For filters, `refuseEmptyFilters` decides. */
const MAY_BE_BLANK = /^(filters\b|options\.(encoding|headerList|filePath)$)/;

const NAMES_PLACE = /^(folder|moveTo|options\.directory)$/;

/** Takes the choices' labels too, which is what a person types and a model guesses. */
function readsNewestFirst(value: unknown): boolean {
	const order = String(value ?? '').replace(/[\s_-]*first\s*$/i, '');
	return readChoice(order, 'Order', ['oldest', 'newest']) === 'newest';
}

function readAfterReceive(get: GetParameter, account: MailboxAccount): MailAction | undefined {
	// Checked first, because a Move To that is left from IMAP is hidden, and so empty.
	if (account.protocol === 'pop3' && get('afterReceive', '') === 'move') {
		throw new MailError('NOT_SUPPORTED', 'POP3 cannot move emails', {
			advice: "Set 'After Receiving' to Leave on Server or Delete, or use IMAP.",
		});
	}
	return readAction(get, 'afterReceive');
}

async function readRequest<Limits>(
	host: IExecuteFunctions,
	node: INode,
	itemIndex: number,
	get: GetParameter,
	form: RequestForm<Limits>,
): Promise<ReceiveRequest<Limits>> {
	const account = await readMailboxAccount(host, itemIndex);
	const action = readAfterReceive(get, account);
	const removes = action !== undefined && removesMail(action);
	refuseEmptyFilters(node, get, removes);
	const settings = readReceiveSettings(get, host.getTimezone());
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
	return {
		itemIndex,
		account,
		folder: readMailboxFolder(get('folder', 'INBOX'), account),
		settings,
		action,
		newestFirst: readsNewestFirst(get('order', '')),
		limits: form.readLimits(get),
	};
}

/** Reads every item first, so that a bad value in a later one stops the node before any change. */
export async function readReceiveRequests<Limits>(
	host: IExecuteFunctions,
	form: RequestForm<Limits>,
	fail: (error: unknown, itemIndex: number) => void,
): Promise<Array<ReceiveRequest<Limits>>> {
	const node = host.getNode();
	const computed = expressionParameters(node, form.fields);
	const requests = new Map<string, ReceiveRequest<Limits>>();
	for (const itemIndex of host.getInputData().keys()) {
		const get = itemParameters(host, itemIndex);
		try {
			for (const { path, label } of computed) {
				if (!MAY_BE_BLANK.test(path)) assertNotBlanked(node, path, label, get(path, ''));
			}
			const request = await readRequest(host, node, itemIndex, get, form);
			// Without its first part, `{{ $json.user }}@{{ $json.domain }}` takes the whole domain.
			const removes = request.action !== undefined && removesMail(request.action);
			for (const { path, label } of computed) {
				if (!NAMES_PLACE.test(path) && !(removes && path.startsWith('filters.'))) continue;
				assertNoBlankPart(node, path, label, (code) =>
					host.evaluateExpression(`{{${code}}}`, itemIndex),
				);
			}
			const key = JSON.stringify({ ...request, itemIndex: 0 });
			if (requests.has(key)) continue;
			const { attachments } = request.settings;
			if (attachments.type === 'directory') {
				await checkDirectory(host.helpers, attachments.directory);
			}
			requests.set(key, request);
		} catch (error) {
			fail(error, itemIndex);
		}
	}
	return [...requests.values()];
}

/** Evaluates each parameter once, however many of its parts are read. */
function itemParameters(host: IExecuteFunctions, itemIndex: number): GetParameter {
	const values: Record<string, unknown> = {};
	return (path, fallback) => {
		const [name] = path.split('.');
		if (!(name in values)) values[name] = host.getNodeParameter(name, itemIndex, null);
		return valueAt(values, path) ?? fallback;
	};
}

import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { AccountSession } from '../mail/mailbox/AccountSession';
import { downloadMails } from '../mail/mailbox/download';
import type { Mailbox, RawMail } from '../mail/mailbox/mailbox';
import { screenMails, Selection } from '../mail/mailbox/select';
import { checkFolder, findDestinations, findOtherFolder } from '../mail/trigger/checkFolders';
import { actionsOf, type TriggerSettings } from '../mail/trigger/triggerSettings';
import { connectionContext } from '../shared/account/connectionContext';
import { readMailboxAccount } from '../shared/account/readAccount';
import { addHint } from '../shared/nodeError';
import { readTriggerParameters } from './readTriggerParameters';
import { triggerItems } from './triggerItems';

async function* newestFirst(mailbox: Mailbox, settings: TriggerSettings): AsyncGenerator<RawMail> {
	const { flag, filter, parse, maxMessageBytes } = settings;
	const withFlags = flag ? [flag, ...(filter.withFlags ?? [])] : filter.withFlags;
	const selection = Selection.search(mailbox, { ...filter, withFlags }, true);
	for (let next; (next = await selection.take(1, parse)).length > 0;) {
		for await (const mail of downloadMails(mailbox, next, maxMessageBytes)) {
			yield* (await screenMails([mail], filter, parse)).matching;
		}
	}
}

/** Checks the watched folders as publishing does. The one with the newest matching email is first. */
async function checkedFolders(
	session: AccountSession,
	settings: TriggerSettings,
): Promise<string[]> {
	// Opening a folder for writing ends what the server calls recent in it, so only where needed.
	const writes = actionsOf(settings).size > 0 && settings.filter.status !== 'recent';
	const access = writes ? 'write' : 'read';
	const paths = new Set([(await session.mailbox(settings.folder, access)).place.folder]);
	await findDestinations(session, settings);
	for (const typed of settings.otherFolders) {
		for (const path of await findOtherFolder(session, settings, typed)) paths.add(path);
	}
	const noActions = { afterSuccess: undefined, errorFolder: undefined, deleteUnreadable: false };
	const newest = new Map<string, number>();
	for (const path of paths) {
		const mailbox = await session.mailbox(path, access);
		await checkFolder(session, mailbox, writes ? settings : { ...settings, ...noActions });
		if (paths.size === 1) break;
		const { done, value } = await newestFirst(mailbox, settings).next();
		newest.set(path, done ? 0 : Number(value.entry.receivedDate));
	}
	return [...paths].sort((a, b) => newest.get(b)! - newest.get(a)!);
}

/** A test in the editor. It touches neither the ledger nor the email on the server. */
export async function previewNewest(host: IExecuteFunctions): Promise<INodeExecutionData[]> {
	const account = await readMailboxAccount(host, 0);
	const settings = readTriggerParameters(host, account);
	const options = { trace: settings.trace, signal: host.getExecutionCancelSignal() };
	const session = new AccountSession(account, connectionContext(host, options));
	try {
		for (const path of await checkedFolders(session, settings)) {
			for await (const mail of newestFirst(await session.mailbox(path, 'read'), settings)) {
				const { items } = await triggerItems(host, [{ mail, attempt: 1 }], { isTest: true });
				if (items.length > 0) return items;
			}
		}
	} finally {
		// Unlike dropping the link, this takes back the read mark that a POP3 server may have set.
		await session.close();
	}
	const remedy = settings.flag ? 'Flag one in this folder' : 'Send one to this mailbox';
	addHint(host, `No email matches yet. ${remedy} and test again.`);
	return [];
}

import { MailError } from '../errors';
import type { AccountSession } from '../mailbox/AccountSession';
import type { Mailbox } from '../mailbox/mailbox';
import { assertFilterApplies } from '../mailbox/select';
import { actionsOf, type TriggerSettings } from './triggerSettings';

/** The server's paths for Move To and the Error Folder. */
export async function findDestinations(
	session: AccountSession,
	{ afterSuccess, errorFolder }: TriggerSettings,
): Promise<string[]> {
	const paths: string[] = [];
	if (afterSuccess?.type === 'move')
		paths.push(await session.findFolder(afterSuccess.folder, 'Move To'));
	if (errorFolder) paths.push(await session.findFolder(errorFolder, 'Error Folder'));
	return paths;
}

/** The server's paths for one entry of Other Folders. */
export async function findOtherFolder(
	session: AccountSession,
	settings: TriggerSettings,
	typed: string,
): Promise<string[]> {
	if (typed !== '*') return [await session.findFolder(typed, 'Other Folders')];
	const destinations = await findDestinations(session, settings);
	return (await session.incomingFolders()).filter((path) => !destinations.includes(path));
}

/** Throws if the trigger cannot work in the open folder. A test in the editor checks it too. */
export async function checkFolder(
	session: AccountSession,
	mailbox: Mailbox,
	settings: TriggerSettings,
): Promise<void> {
	const { startFrom, afterSuccess, filter } = settings;
	const emptiesMailbox = startFrom === 'beginning' && afterSuccess?.type === 'delete';
	if (mailbox.traits.dropsRetrieved && !emptiesMailbox) {
		const message =
			'This POP3 server hides or deletes emails once they are fetched, and may list only its oldest ones, so it cannot both keep old emails and show new ones';
		const advice =
			"Set 'Start From' to Beginning and 'After Success' to Delete. With Gmail you can instead put recent: before the user name, or use IMAP.";
		throw new MailError('SERVER_DROPS_MAIL', message, { advice });
	}
	for (const action of actionsOf(settings).values()) {
		await mailbox.checkAction(action).catch(async (error: MailError) => {
			// This throws the same error with the right field's label.
			if (error.code === 'FOLDER_NOT_FOUND') await findDestinations(session, settings);
			throw error;
		});
	}
	assertFilterApplies(mailbox, filter);
	// A server refuses a filter that it cannot serve, which would match all or nothing for ever.
	const { status, withFlags, withoutFlags, gmailSearch } = filter;
	if (status === 'recent' || gmailSearch || mailbox.traits.snapshot) {
		const afterUid = mailbox.nextUid;
		await mailbox.search({ status, withFlags, withoutFlags, gmailSearch, afterUid });
	}
}

import { findThreads } from '../../../mail/mailbox/thread';
import { imapOnly } from '../../../shared/account/fields';
import { textField } from '../../../shared/parameters/plainFields';
import { readList } from '../../../shared/parameters/readValue';
import type { ActionRun, InputItem } from '../ActionRun';
import { readingFields } from '../fields';
import { groupBy } from '../groupBy';
import type { Operation } from '../operation';
import { byFolder } from './locateTargets';
import { locateRequests, outputEmails, type Wanted } from './outputEmails';

const otherFoldersOption = textField('otherFolders', 'Other Folders', {
	placeholder: 'e.g. Sent, Projects/2026',
	description:
		"Where to look beside the email's own folder, separated by commas. If empty: the inbox, Sent, Archive and All Mail.",
});

function otherFolders({ get }: InputItem): string[] {
	return readList(get('options.otherFolders', ''));
}

async function getThreads(run: ActionRun): Promise<void> {
	const wanted: Wanted[][] = [];
	for (const { connection, folder, targets } of byFolder(await locateRequests(run))) {
		for (const requests of groupBy(targets, (request) => otherFolders(request).join('\n'))) {
			await run.attempt(requests, async () => {
				const starts = requests.map(({ entries }) => entries[0]);
				const threads = await findThreads(connection, folder, starts, otherFolders(requests[0]));
				for (const [position, request] of requests.entries()) {
					wanted.push(
						threads[position].map(({ folder, entry }) => ({ ...request, folder, entry })),
					);
				}
			});
		}
	}
	await outputEmails(run, wanted.flat());
}

export const getThread: Operation = {
	option: {
		name: 'Get Thread',
		value: 'getThread',
		action: 'Get the thread of an email',
		description: 'Read the whole conversation of an email, oldest first, with your own replies',
		displayOptions: imapOnly,
	},
	fields: readingFields([otherFoldersOption]),
	run: getThreads,
};

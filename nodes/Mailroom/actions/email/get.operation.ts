import type { ActionRun } from '../ActionRun';
import { readingFields } from '../fields';
import type { Operation } from '../operation';
import { locateRequests, outputEmails } from './outputEmails';

async function getEmails(run: ActionRun): Promise<void> {
	const requests = await locateRequests(run);
	await outputEmails(
		run,
		requests.flatMap((request) => request.entries.map((entry) => ({ ...request, entry }))),
	);
}

export const get: Operation = {
	option: {
		name: 'Get',
		value: 'get',
		action: 'Get an email',
		description: 'Read one email by its UID or Message-ID, with its attachments',
	},
	fields: readingFields(),
	run: getEmails,
};

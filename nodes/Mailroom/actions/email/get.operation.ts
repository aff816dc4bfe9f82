import { ActionRun } from '../../managing/ActionRun';
import { readingFields } from '../../managing/fields';
import { locateRequests, outputEmails } from '../../managing/outputEmails';
import type { Operation } from '../operation';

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
	execute: async (host) => await ActionRun.execute(host, getEmails),
};

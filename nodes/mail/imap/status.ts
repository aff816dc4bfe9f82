import type { ImapFlowError, StatusObject, StatusQuery } from 'imapflow';

import { refused } from './imapError';
import type { ImapSession } from './ImapSession';

export async function folderStatus(
	session: ImapSession,
	path: string,
	query: StatusQuery,
): Promise<StatusObject> {
	const task = `tell the status of "${path}"`;
	return await session.run(task, (client) =>
		client.status(path, query).catch((error: ImapFlowError) => {
			throw error.code === 'NotFound' ? refused(task, 'NO [NONEXISTENT]') : error;
		}),
	);
}

import type { StatusObject, StatusQuery } from 'imapflow';
import type { IDataObject } from 'n8n-workflow';

export const COUNTS: StatusQuery = {
	messages: true,
	unseen: true,
	recent: true,
	uidNext: true,
	uidValidity: true,
};

/** `null` for what the server did not tell. */
export function folderCounts(status: Partial<StatusObject> = {}): IDataObject {
	return {
		emails: status.messages ?? null,
		unread: status.unseen ?? null,
		recent: status.recent ?? null,
		uidNext: status.uidNext?.toString() ?? null,
		uidValidity: status.uidValidity?.toString() ?? null,
	};
}

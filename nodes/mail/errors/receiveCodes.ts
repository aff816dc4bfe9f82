import type { CodeTable } from './category';

export const receiveCodes = {
	UNKNOWN_ENCODING: 'settings',
	EMAIL_UNREADABLE: 'message',
	EMAIL_WITHHELD: 'server',
	PATH_BLOCKED: 'settings',
	FILE_NOT_SAVED: 'host',
} as const satisfies CodeTable;

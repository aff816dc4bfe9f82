import type { CodeTable } from './category';

export const receiveCodes = {
	UNKNOWN_ENCODING: 'settings',
	EMAIL_UNREADABLE: 'message',
} as const satisfies CodeTable;

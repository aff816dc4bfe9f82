import type { CodeTable } from './category';

export const generalCodes = {
	INVALID_SETTING: 'settings',
	INVALID_INPUT: 'input',
	CANCELLED: 'host',
	HOST_UNSUPPORTED: 'host',
	UNEXPECTED: 'host',
} as const satisfies CodeTable;

import type { CodeTable } from './category';

export const generalCodes = {
	INVALID_SETTING: 'settings',
	INVALID_INPUT: 'input',
	CHARACTER_NOT_IN_ENCODING: 'input',
	CANCELLED: 'host',
	HOST_UNSUPPORTED: 'host',
	UNEXPECTED: 'host',
} as const satisfies CodeTable;

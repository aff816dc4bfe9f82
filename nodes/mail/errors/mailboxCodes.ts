import type { CodeTable } from './category';

export const mailboxCodes = {
	COMMAND_REFUSED: 'server',
	NOT_SUPPORTED: 'server',
	FOLDER_NOT_FOUND: 'settings',
	FOLDER_READ_ONLY: 'server',
	FOLDER_CHANGED: 'connection',
	EMAIL_NOT_FOUND: 'input',
} as const satisfies CodeTable;

import type { CodeTable } from './category';

export const mailboxCodes = {
	COMMAND_REFUSED: 'server',
	NOT_SUPPORTED: 'server',
	FOLDER_NOT_FOUND: 'settings',
	FOLDER_READ_ONLY: 'server',
	FOLDER_CHANGED: 'connection',
	FOLDER_EXISTS: 'input',
	FOLDER_NOT_EMPTY: 'input',
	EMAIL_NOT_FOUND: 'input',
	UID_OUTDATED: 'input',
	EMAIL_MISMATCH: 'input',
	THREAD_TOO_LARGE: 'message',
} as const satisfies CodeTable;

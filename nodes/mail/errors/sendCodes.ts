import type { CodeTable } from './category';

export const sendCodes = {
	RECIPIENT_REFUSED: 'server',
} as const satisfies CodeTable;

import type { CodeTable } from './category';

export const triggerCodes = {
	DELIVERY_GIVEN_UP: 'message',
} as const satisfies CodeTable;

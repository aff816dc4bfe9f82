import type { CodeTable } from './category';

export const loginCodes = {
	LOGIN_REFUSED: 'authentication',
} as const satisfies CodeTable;

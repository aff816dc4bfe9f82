import type { CodeTable } from './category';

export const loginCodes = {
	LOGIN_REFUSED: 'authentication',
	OAUTH_NOT_CONNECTED: 'authentication',
	OAUTH_GRANT_EXPIRED: 'authentication',
	OAUTH_CLIENT_REFUSED: 'authentication',
	TOKEN_SERVER_UNAVAILABLE: 'connection',
} as const satisfies CodeTable;

import type { CodeTable } from './category';

export const triggerCodes = {
	DELIVERY_GIVEN_UP: 'message',
	ACTION_REFUSED: 'server',
	SERVER_DROPS_MAIL: 'settings',
	LISTING_CLOGGED: 'server',
	DELIVERY_EXPIRED: 'host',
} as const satisfies CodeTable;

import type { CodeTable } from './category';

export const sendCodes = {
	SIGN_IN_UNAVAILABLE: 'settings',
	INVALID_ADDRESS: 'input',
	INVALID_HEADER: 'input',
	ATTACHMENT_MISSING: 'input',
	ATTACHMENT_NOT_ALLOWED: 'input',
	RECEIVED_ITEM: 'input',
	EMAIL_TOO_LARGE: 'input',
	SMTPUTF8_UNAVAILABLE: 'server',
	SENDER_REFUSED: 'server',
	RECIPIENT_REFUSED: 'server',
	EMAIL_REFUSED: 'server',
	QUOTA_EXCEEDED: 'server',
	DELIVERY_UNKNOWN: 'server',
} as const satisfies CodeTable;

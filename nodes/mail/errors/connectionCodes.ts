import type { CodeTable } from './category';

export const connectionCodes = {
	CONNECT_FAILED: 'connection',
	CONNECTION_LOST: 'connection',
	TIMEOUT: 'connection',
	PROTOCOL_ERROR: 'connection',
	TLS_FAILED: 'settings',
	CERTIFICATE_UNTRUSTED: 'settings',
	STARTTLS_UNAVAILABLE: 'settings',
	HOST_BLOCKED: 'settings',
	MAILBOX_LOCKED: 'connection',
	LOGIN_DELAYED: 'connection',
	SERVER_UNAVAILABLE: 'connection',
} as const satisfies CodeTable;

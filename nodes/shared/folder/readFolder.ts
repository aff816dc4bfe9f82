import { MailError } from '../../mail/errors/MailError';

/**
 * The path in a folder field, or `''`. A picked path is the server's own, spaces and all. A locator
 * that was written by hand may lack n8n's `__rl` mark.
 */
export function readFolder(value: unknown): string {
	if (typeof value !== 'object' || value === null) return String(value ?? '').trim();
	const locator = value as { mode?: string; value?: unknown };
	const path = String(locator.value ?? '');
	return locator.mode === 'list' ? path : path.trim();
}

/** An expression that gives nothing must not come to mean INBOX. */
export function readNamedFolder(field: unknown, label: string, itemIndex?: number): string {
	const folder = readFolder(field);
	if (folder !== '') return folder;
	const item = itemIndex === undefined ? '' : ` for item ${itemIndex}`;
	throw new MailError('INVALID_SETTING', `'${label}' is empty${item}`, {
		advice: 'Choose a folder, or enter its path.',
	});
}

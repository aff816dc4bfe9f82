import { isResourceLocatorValue } from 'n8n-workflow';

/** The path in a folder field, or `''`. A picked path is the server's own, spaces and all. */
export function readFolder(value: unknown): string {
	if (!isResourceLocatorValue(value)) return String(value ?? '').trim();
	const path = String(value.value ?? '');
	return value.mode === 'list' ? path : path.trim();
}

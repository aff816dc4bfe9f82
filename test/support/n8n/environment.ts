import { join } from 'node:path';

import { cacheFolder } from './cache';
import { type N8nInstallation, pathWith } from './installN8n';

export type Environment = Record<string, string>;

export const LOOPBACK_ONLY = `--require ${JSON.stringify(join(__dirname, 'loopbackOnly.js'))}`;

/** Built from nothing, so that the caller's own n8n settings and proxies stay out. */
export function n8nEnvironment({ node }: N8nInstallation, folder: string): Environment {
	return {
		PATH: pathWith(node),
		HOME: folder,
		NODE_OPTIONS: LOOPBACK_ONLY,
		NODE_COMPILE_CACHE: join(cacheFolder, 'compiled'),
		NO_COLOR: '1',
		N8N_USER_FOLDER: folder,
		N8N_ENCRYPTION_KEY: 'for-tests-and-the-demo-only',
		N8N_LISTEN_ADDRESS: '127.0.0.1',
		N8N_WORKER_SERVER_ADDRESS: '127.0.0.1',
		N8N_SECURE_COOKIE: 'false',
		N8N_PAYLOAD_SIZE_MAX: '256',
		N8N_UNVERIFIED_PACKAGES_ENABLED: 'true',
		N8N_PERSONALIZATION_ENABLED: 'false',

		// Everything that would call n8n's own servers.
		N8N_DISABLED_MODULES: 'mcp-registry,instance-ai,chat-hub',
		N8N_DIAGNOSTICS_ENABLED: 'false',
		N8N_VERSION_NOTIFICATIONS_ENABLED: 'false',
		N8N_VERSION_NOTIFICATIONS_WHATS_NEW_ENABLED: 'false',
		N8N_TEMPLATES_ENABLED: 'false',
		N8N_DYNAMIC_BANNERS_ENABLED: 'false',
		N8N_LICENSE_AUTO_RENEW_ENABLED: 'false',
		N8N_VERIFIED_PACKAGES_ENABLED: 'false',
	};
}

import type { Endpoint, Protocol } from '../../mail/net/account';
import { presets, tlsPorts } from '../../mail/net/presets';
import { readText } from '../parameters/readValue';
import { type CredentialData, invalidCredential } from './credentialData';
import { readServerAddress } from './serverAddress';

const OUTLOOK_COM_ADDRESS = /@(outlook|hotmail|live|msn)\.(com?\.)?[a-z]{2,3}$/i;
const SHARED_TENANTS = ['', 'common', 'organizations', 'consumers'];

function microsoftServer(data: CredentialData, protocol: Protocol): Endpoint | undefined {
	const tenant = readText(data.tenant).toLowerCase();
	if (data.grantType === 'clientCredentials' && SHARED_TENANTS.includes(tenant)) {
		throw invalidCredential(
			'Tenant must name your organization for app-only access',
			"Put the Directory (tenant) ID from the app's page in Microsoft Entra into Tenant.",
		);
	}
	if (data.sendOnly === true && protocol !== 'smtp') {
		throw invalidCredential(
			'Send Only is on, so it cannot open a mailbox',
			'Turn Send Only off, and connect the account again.',
		);
	}
	const personal = tenant === 'consumers' || OUTLOOK_COM_ADDRESS.test(readText(data.user));
	return (personal ? presets.outlook : presets.microsoft365).servers[protocol];
}

function googleServer(data: CredentialData, protocol: Protocol): Endpoint | undefined {
	if (data.grantType !== 'clientCredentials') return presets.gmail.servers[protocol];
	throw invalidCredential(
		'Grant Type is Client Credentials, which Google does not offer',
		'Open the credential, do as its notice says, and connect the account.',
	);
}

function customServer(data: CredentialData, protocol: Protocol): Endpoint {
	const prefix = `${protocol.toUpperCase()} `;
	const typed = {
		host: data[`${protocol}Host`],
		port: data[`${protocol}Port`],
		security: data[`${protocol}Security`] ?? 'tls',
	};
	const server = readServerAddress(typed, tlsPorts[protocol], prefix);
	if (server.security === 'none') {
		throw invalidCredential(
			`${prefix}Security is None, but a token is sent only over TLS`,
			'Choose TLS or STARTTLS.',
		);
	}
	return { ...server, caCertificate: readText(data.caCertificate) };
}

export function oAuth2Server(data: CredentialData, protocol: Protocol): Endpoint {
	const readers = { microsoft: microsoftServer, google: googleServer, custom: customServer };
	const server = readers[data.provider as keyof typeof readers]?.(data, protocol);
	if (server) return server;
	throw invalidCredential('Provider is not known', 'Choose Microsoft, Google or Custom.');
}

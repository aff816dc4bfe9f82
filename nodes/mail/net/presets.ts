import type { Endpoint, Protocol, SmtpAccount, TrustedChecker } from './account';

export interface Preset {
	name: string;
	servers: Partial<Record<Protocol, Endpoint>>;
	/** Where the user makes an app password. Absent where the provider wants OAuth2. */
	appPasswordPlace?: string;
	sending?: Pick<SmtpAccount, 'ratePerMinute' | 'filesSentMail' | 'maxConnections'>;
	trustedChecker: TrustedChecker;
}

/** The ports of RFC 8314, where TLS starts with the first byte. */
export const tlsPorts: Record<Protocol, number> = { imap: 993, pop3: 995, smtp: 465 };

function tls(protocol: Protocol, host: string): Endpoint {
	return { host, port: tlsPorts[protocol], security: 'tls' };
}

/** imap., pop. and smtp. of one domain. */
function tlsServers(domain: string): Preset['servers'] {
	const [imap, pop3, smtp] = ['imap', 'pop', 'smtp'].map((name) => `${name}.${domain}`);
	return { imap: tls('imap', imap), pop3: tls('pop3', pop3), smtp: tls('smtp', smtp) };
}

function submission(host: string): Endpoint {
	return { host, port: 587, security: 'starttls' };
}

const exchangeOnline = {
	imap: tls('imap', 'outlook.office365.com'),
	pop3: tls('pop3', 'outlook.office365.com'),
};

const microsoftRules = {
	sending: { ratePerMinute: 30, filesSentMail: true, maxConnections: 3 },
	// Microsoft's header begins with this name, or with none.
	trustedChecker: { names: ['mx.microsoft.com', ''] },
};

export const presets: Record<string, Preset> = {
	fastmail: {
		name: 'Fastmail',
		servers: tlsServers('fastmail.com'),
		appPasswordPlace: "in Fastmail's settings, under Privacy & Security",
		trustedChecker: { names: ['*.messagingengine.com'], writesSeveral: true },
	},
	gmail: {
		name: 'Gmail',
		servers: tlsServers('gmail.com'),
		appPasswordPlace: 'at myaccount.google.com/apppasswords (it needs 2-Step Verification)',
		sending: { filesSentMail: true },
		trustedChecker: { names: ['mx.google.com'] },
	},
	icloud: {
		name: 'iCloud',
		servers: { imap: tls('imap', 'imap.mail.me.com'), smtp: submission('smtp.mail.me.com') },
		appPasswordPlace: 'at account.apple.com, under Sign-In and Security',
		trustedChecker: { names: ['*.icloud.com'], writesSeveral: true },
	},
	microsoft365: {
		name: 'Microsoft 365',
		servers: { ...exchangeOnline, smtp: submission('smtp.office365.com') },
		...microsoftRules,
	},
	outlook: {
		name: 'Outlook.com',
		servers: { ...exchangeOnline, smtp: submission('smtp-mail.outlook.com') },
		...microsoftRules,
	},
	yahoo: {
		name: 'Yahoo',
		servers: tlsServers('mail.yahoo.com'),
		appPasswordPlace: "on Yahoo's Account Security page",
		trustedChecker: { names: ['*.yahoo.com'] },
	},
};

/** A provider's rules hold just as well where its host was typed in by hand. */
export function presetOfHost(host: string): Preset | undefined {
	return Object.values(presets).find(({ servers }) =>
		Object.values(servers).some((server) => server.host === host),
	);
}

/** Zoho has hosts for each region and plan, so it is not among the providers to choose from. */
const ZOHO = /^smtp(pro)?\.zoho(cloud)?\.(com?\.)?[a-z]{2,3}$/;

export function sendingRulesOf(host: string): Preset['sending'] {
	return ZOHO.test(host) ? { filesSentMail: true } : presetOfHost(host)?.sending;
}

import { cancelled, type ErrorCode, MailError } from '../errors';
import type { Account, Endpoint, MailboxAccount } from './account';
import { tlsPorts } from './presets';

interface Diagnosis {
	/** Tested on the code and the message, as the mail libraries overwrite Node's codes. */
	sign: RegExp;
	code: ErrorCode;
	/** Follows the server's name and port. */
	symptom: string;
	advice: string;
}

const silence: Diagnosis = {
	sign: /time(d.?)?out/i,
	code: 'TIMEOUT',
	symptom: 'did not answer in time',
	advice: "Try again. If it lasts, check 'Host' and 'Port', and that no firewall blocks that port.",
};

const smtpSilence: Diagnosis = {
	...silence,
	advice: `${silence.advice} Some hosting providers block outgoing SMTP ports (25, 465 and 587). Ask yours to open the port, or use another one that the mail server offers, such as 2525.`,
};

const diagnoses: Diagnosis[] = [
	{
		sign: /wrong.version.number|packet.length.too.long|unknown.protocol|record.layer.failure/i,
		code: 'TLS_FAILED',
		symptom: 'does not start with TLS',
		advice:
			"Set 'Security' to STARTTLS, or use the server's TLS port (IMAP 993, POP3 995, SMTP 465).",
	},
	{
		sign: /altname/i,
		code: 'CERTIFICATE_UNTRUSTED',
		symptom: 'has a certificate for another name',
		advice: "Set 'Host' to a name that the certificate lists.",
	},
	{
		sign: /cert(ificate)?.(has.expired|(is.)?not.yet.valid)/i,
		code: 'CERTIFICATE_UNTRUSTED',
		symptom: 'has a certificate that is out of date',
		advice: "Have the server's certificate renewed, and check this machine's clock.",
	},
	{
		sign: /self.signed|unable.to.(get|verify)|CERT_|INVALID_(CA|PURPOSE)|certificate (sig|rev|not|chain)/i,
		code: 'CERTIFICATE_UNTRUSTED',
		symptom: 'has a certificate that is not trusted',
		advice:
			"If the server uses a private or self-signed certificate, paste it or its authority's into 'CA Certificate'. If it uses a public one, leave that field empty.",
	},
	{
		sign: /ERR_SSL|ERR_TLS|SSL routines|EPROTO\b/,
		code: 'TLS_FAILED',
		symptom: 'could not agree on TLS',
		advice: "Check 'Port' and 'Security'. The server must offer TLS 1.2 or later.",
	},
	{
		sign: /ENOTFOUND|EAI_[A-Z]+|EDNS/,
		code: 'CONNECT_FAILED',
		symptom: 'could not be found',
		advice: "Check the spelling of 'Host', and that this machine can resolve names.",
	},
	{
		sign: /ECONNREFUSED/,
		code: 'CONNECT_FAILED',
		symptom: 'refused the connection',
		advice:
			"Check 'Host' and 'Port', and that the server is running. In a container, localhost is the container itself.",
	},
	{
		sign: /E(HOST|NET)(UNREACH|DOWN)|EADDRNOTAVAIL|EACCES|EPERM|EMFILE/,
		code: 'CONNECT_FAILED',
		symptom: 'cannot be reached',
		advice: "Check 'Host', and that the network and firewall let this machine reach that port.",
	},
];

const linkLost: Omit<Diagnosis, 'sign'> = {
	code: 'CONNECTION_LOST',
	symptom: 'dropped the connection',
	advice: "Try again. If it lasts, check 'Port' and 'Security', and the server's log.",
};

/** A TLS port waits for the client's handshake, so to a plain client it looks silent. */
export function noGreeting({ host, port, security }: Endpoint): MailError {
	const message = `The server ${host}:${port} accepted the connection but sent no greeting`;
	if (security !== 'tls' && Object.values(tlsPorts).includes(port)) {
		const advice = `Port ${port} expects TLS from the start. Set 'Security' to TLS.`;
		return new MailError('TLS_FAILED', message, { advice });
	}
	const advice =
		security === 'tls'
			? "Try again. If it lasts, check that 'Port' belongs to this protocol."
			: "If this port expects TLS from the start, set 'Security' to TLS. Else try again.";
	return new MailError('TIMEOUT', message, { advice });
}

export function noStartTls({ protocol, host, port }: MailboxAccount, response?: string): MailError {
	const message = `The server ${host}:${port} does not offer STARTTLS`;
	const advice = `Set 'Security' to TLS, and 'Port' to the server's TLS port, usually ${tlsPorts[protocol]}. The password was not sent.`;
	return new MailError('STARTTLS_UNAVAILABLE', message, { advice, response });
}

/** Turns a network or TLS error, from Node or passed on by a mail library, into advice. */
export function connectionError(error: unknown, endpoint: Endpoint | Account): MailError {
	const timeOut = 'protocol' in endpoint && endpoint.protocol === 'smtp' ? smtpSilence : silence;
	return diagnose(error, endpoint, [...diagnoses, timeOut]);
}

/**
 * The same for a link that was up. Its settings have worked, so a TLS error only means that it is
 * lost: Exim, for one, says goodbye in plain text.
 */
export function linkError(error: unknown, endpoint: Endpoint): MailError {
	return diagnose(error, endpoint, [silence]);
}

function diagnose(error: unknown, endpoint: Endpoint, candidates: Diagnosis[]): MailError {
	if (error instanceof MailError) return error;
	const { code = '', message = '', reason } = Object(error) as Record<string, string | undefined>;
	if (code === 'ABORT_ERR') return cancelled();
	const signs = `${code} ${message}`;
	if (/greeting/i.test(signs)) return noGreeting(endpoint);

	const found = candidates.find(({ sign }) => sign.test(signs)) ?? linkLost;
	const cause = reason ?? (message || code);
	const text = `The server ${endpoint.host}:${endpoint.port} ${found.symptom}`;
	return new MailError(found.code, cause ? `${text} (${cause.trim()})` : text, {
		advice: found.advice,
	});
}

const GREETINGS = { IMAP: /^\* (OK|PREAUTH|BYE)/, POP3: /^(\+OK|-ERR)/, SMTP: /^\d{3}[ -]/ };
const USUAL_PORTS = { IMAP: '993, or 143', POP3: '995, or 110' };

/** The error for a greeting that belongs to another mail protocol, if this is one. */
export function wrongProtocol(
	expected: keyof typeof USUAL_PORTS,
	greeting: string,
	{ host, port }: Endpoint,
): MailError | undefined {
	const [found] = Object.entries(GREETINGS).find(([, start]) => start.test(greeting)) ?? [];
	if (!found || found === expected) return undefined;
	const message = `The server ${host}:${port} speaks ${found}, but the credential is for ${expected}`;
	return new MailError('INVALID_SETTING', message, {
		advice: `Set 'Port' to the ${expected} port, usually ${USUAL_PORTS[expected]} with STARTTLS, and check 'Host'. The password was not sent.`,
	});
}

/** Gmail says this at sign-in, in a refusal or as it hangs up, for about a day. */
export function bandwidthBlock(response: string): MailError | undefined {
	if (!/exceeded (command or )?bandwidth limits/i.test(response)) return undefined;
	const message = `The provider has blocked this account for downloading too much: ${response}`;
	return new MailError('BANDWIDTH_EXCEEDED', message, {
		advice:
			'The password is not at fault. The block ends by itself, on Gmail within a day. Then download less: narrow the filters, or set a limit.',
		response,
	});
}

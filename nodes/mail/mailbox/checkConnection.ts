import { type ErrorCode, type MailError, toMailError } from '../errors';
import type { Account, ConnectionContext, ConnectionStep } from '../net/account';
import { verifySmtp } from '../smtp/openSmtp';
import { AccountSession } from './AccountSession';

export interface StepReport {
	step: 'credential' | 'token' | ConnectionStep;
	ok: boolean;
	detail: string;
	code?: ErrorCode;
	advice?: string;
	response?: string;
}

export interface ConnectionReport extends Partial<
	Pick<Account, 'protocol' | 'host' | 'port' | 'security'>
> {
	ok: boolean;
	/** In the order taken. Only the last one can have failed. */
	steps: StepReport[];
}

const TLS_CODES: ErrorCode[] = ['TLS_FAILED', 'CERTIFICATE_UNTRUSTED', 'STARTTLS_UNAVAILABLE'];

/** Connects, signs in and leaves, changing nothing. */
export async function verifyAccount(account: Account, context: ConnectionContext): Promise<void> {
	if (account.protocol === 'smtp') return await verifySmtp(account, context);
	const session = new AccountSession(account, context, { dedicated: true });
	await session.mailbox('INBOX', 'write').finally(() => session.close());
}

function failedStep(error: MailError, account: Account, passed: StepReport[]): StepReport['step'] {
	const isOpen = (name: StepReport['step']): boolean => !passed.some(({ step }) => step === name);
	if (account.login.type === 'oAuth2' && isOpen('token')) return 'token';
	if (TLS_CODES.includes(error.code)) return 'tls';
	if (error.category === 'authentication') return 'signIn';
	if (isOpen('connect')) return 'connect';
	if (account.security !== 'none' && isOpen('tls')) return 'tls';
	return isOpen('signIn') ? 'signIn' : 'capabilities';
}

/** Reports each step of opening a connection, and what to change at the one that fails. */
export async function checkConnection(
	readAccount: () => Promise<Account>,
	context: ConnectionContext,
): Promise<ConnectionReport> {
	// Keyed by step, as a refused token makes the first steps happen twice.
	const passed = new Map<StepReport['step'], StepReport>();
	const onStep = (step: StepReport['step'], detail: string): void => {
		passed.set(step, { step, ok: true, detail });
	};
	let account: Account | undefined;
	let failure: StepReport | undefined;
	try {
		account = await readAccount();
		if (account.login.type === 'oAuth2') {
			await account.login.getAccessToken();
			onStep('token', 'An access token is at hand');
		}
		await verifyAccount(account, { ...context, onStep });
	} catch (thrown) {
		const error = toMailError(thrown);
		if (error.code === 'CANCELLED') throw error;
		const step = account ? failedStep(error, account, [...passed.values()]) : 'credential';
		const { message: detail, code, advice, response } = error;
		failure = { step, ok: false, detail, code, advice, response };
		passed.delete(step);
	}
	const { protocol, host, port, security } = account ?? {};
	const steps = [...passed.values(), ...(failure ? [failure] : [])];
	return { ok: !failure, protocol, host, port, security, steps };
}

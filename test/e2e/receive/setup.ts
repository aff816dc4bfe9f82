import { startDovecot, type Dovecot, type DovecotUser } from '../../support/dovecot';
import { sharedN8n, type Execution, type N8n, type NodeSpec } from '../../support/n8n';

export type Protocol = 'imap' | 'pop3';

export const PROTOCOLS: Protocol[] = ['imap', 'pop3'];

export let n8n: N8n;
export let dovecot: Dovecot;

beforeAll(async () => {
	[n8n, dovecot] = await Promise.all([sharedN8n(), startDovecot()]);
});
afterAll(() => Promise.all([n8n?.close(), dovecot?.close()]));

export function userWith(mails: Buffer[], options?: Parameters<DovecotUser['write']>[1]) {
	const user = dovecot.user();
	user.write(mails, options);
	return user;
}

/** Gives a maker of Mailroom nodes that use this credential. */
export async function nodesFor(protocol: Protocol, credentialData: object) {
	const type = protocol === 'imap' ? 'mailroomImapApi' : 'mailroomPop3Api';
	const credential = await n8n.createCredential(type, credentialData);
	return (parameters = {}, rest: Partial<NodeSpec> = {}): NodeSpec => ({
		type: 'mailroom',
		credentials: [credential],
		parameters: { authentication: protocol, ...parameters },
		...rest,
	});
}

export const subjects = (run: Execution) => run.json().map(({ subject }) => subject);

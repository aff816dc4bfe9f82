import { startDovecot, type Dovecot } from '../../support/dovecot';
import { type N8n, sharedN8n } from '../../support/n8n';
import { startProxy } from '../../support/proxy';
import { sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { watch } from './rig';

let n8n: N8n;
let dovecot: Dovecot;

beforeAll(async () => {
	[n8n, dovecot] = await Promise.all([sharedN8n(), startDovecot()]);
});
afterAll(() => Promise.all([n8n?.close(), dovecot?.close()]));

test('an edited password reaches a connected trigger, and a corrected one ends its pause', async () => {
	const user = dovecot.user();
	const proxy = await startProxy(dovecot.ports.imaps);
	const credential = (more = {}) => user.credential('imap', { port: proxy.port, ...more });
	const run = await watch(n8n, 'imap', credential());
	await run.workflow.publish();

	await run.editCredential(credential({ password: 'wrong' }));
	// The pause after the sixth refusal is 32 seconds.
	await waitFor(() => proxy.connections === 7 && proxy.openConnections === 0, {
		timeoutMs: 100_000,
	});
	expect(await run.reports()).toEqual(['LOGIN_REFUSED']);
	await user.deliver(sampleMail('meanwhile'));
	await run.editCredential(credential());

	await waitFor(() => run.subjects().includes('meanwhile'), { timeoutMs: 15_000 });
	expect(proxy.connections).toBe(8);
	await run.finish();
	await proxy.close();
}, 180_000);

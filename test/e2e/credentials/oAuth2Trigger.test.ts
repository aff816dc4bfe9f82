import { providers, startImapServer } from '../../support/imapServer';
import { startProxy } from '../../support/proxy';
import { waitFor } from '../../support/waitFor';
import { leakedSecrets } from './leaks';
import { type OAuth2Stage, startOAuth2Stage } from './oAuth2Stage';

let stage: OAuth2Stage;

beforeAll(async () => {
	stage = await startOAuth2Stage();
});
afterAll(() => stage?.close());

// No token or client secret may be in the log or in an execution, with tracing on.
afterEach(async () => {
	expect(stage.n8n.log).toMatch(/\[mailroomTrigger\].*XOAUTH2/);
	expect(await leakedSecrets(stage.n8n, stage.tokens.secrets())).toEqual([]);
});

const mail = (subject: string) => `Subject: ${subject}\r\n\r\nText\r\n`;

test.each(['imap', 'pop3'] as const)('a trigger on %s outlives its tokens', async (protocol) => {
	const proxy = await startProxy(stage.dovecot.ports[`${protocol}s`]);
	const { user, app, node, connect } = await stage.account({ [`${protocol}Port`]: proxy.port });
	await connect();
	// On IMAP only IDLE, or a new connection, can find the mail in time.
	const options = { trace: true, pollInterval: protocol === 'imap' ? 3600 : 1 };
	const workflow = await stage.n8n.createWorkflow([
		node('mailroomTrigger', { protocol, startFrom: 'beginning', options }),
	]);
	try {
		await workflow.publish();
		await user.deliver(mail('0'));
		await workflow.waitForExecutions(1, 'success');

		for (const round of [1, 2]) {
			app.expireTokens();
			// In the second round another execution uses up the refresh token that the trigger last saw.
			if (round === 2) await stage.n8n.run([node('mailroom', { operation: 'testConnection' })]);
			if (round === 2) app.expireTokens();
			proxy.reset();
			await waitFor(() => app.hasValidToken, { what: 'a renewal', timeoutMs: 90_000 });
			await user.deliver(mail(String(round)));
			await workflow.waitForExecutions(round + 1, 'success');
		}
		const executions = await workflow.waitForExecutions(3, 'success');
		expect(executions.map((execution) => execution.json()[0].subject)).toEqual(['0', '1', '2']);
	} finally {
		await workflow.unpublish();
		await proxy.close();
	}
});

test('a trigger goes on when Exchange ends its IDLE with the token', async () => {
	const checkToken = (token: string, user: string) => stage.tokens.ownerOf(token) === user;
	const exchange = await startImapServer({ ...providers.exchange, checkToken });
	const { app, node } = await stage.account({
		grantType: 'clientCredentials',
		imapPort: exchange.port,
	});
	const idles = () => waitFor(() => /^IDLE/.test(exchange.commands.at(-1)!), { timeoutMs: 60_000 });
	const options = { trace: true, pollInterval: 3600 };
	const workflow = await stage.n8n.createWorkflow([node('mailroomTrigger', { options })]);
	try {
		await workflow.publish();
		await idles();
		app.expireTokens();
		exchange.commands.length = 0;
		exchange.bye('Session invalidated - AccessTokenExpired');
		await idles();
		exchange.addMail(mail('After'));
		const [execution] = await workflow.waitForExecutions(1, 'success');
		expect(execution.json()).toMatchObject([{ subject: 'After' }]);
		expect(await workflow.executions('error')).toEqual([]);
		expect(app.grants).toEqual(['client_credentials', 'client_credentials']);
	} finally {
		await workflow.unpublish();
		await exchange.close();
	}
});

test('a trigger outlasts a token server that is down, and reports a revoked grant', async () => {
	const proxy = await startProxy(stage.dovecot.ports.imaps);
	const { user, app, node, connect } = await stage.account({ imapPort: proxy.port });
	const workflow = await stage.n8n.createWorkflow([
		node('mailroomTrigger', { startFrom: 'beginning' }),
	]);
	const failsToRenew = async () => {
		const asked = app.requests.length;
		proxy.reset();
		await waitFor(() => app.requests.length > asked, { timeoutMs: 90_000 });
	};
	try {
		await connect();
		await workflow.publish();
		app.fault = [503, {}];
		app.expireTokens();
		await failsToRenew();
		app.fault = undefined;
		await user.deliver(mail('After the outage'));
		await workflow.waitForExecutions(1, 'success', 120_000);

		app.revoke();
		await failsToRenew();
		await waitFor(async () => {
			const failed = await workflow.waitForExecutions(1, 'error');
			return failed.some(({ error }) => error.message.includes('connected again'));
		});
	} finally {
		await workflow.unpublish();
		await proxy.close();
	}
});

import { replyTo } from '../../support/replyTo';
import { type OAuth2Stage, startOAuth2Stage } from '../credentials/oAuth2Stage';
import { people } from './desk';

let stage: OAuth2Stage;
beforeAll(async () => void (stage = await startOAuth2Stage({})));
afterAll(() => stage?.close());

test('a wait outlives its access token, though no execution runs to refresh it', async () => {
	const { user, app, node, connect } = await stage.account();
	await connect();
	const workflow = await stage.n8n.createWorkflow([
		node('mailroomSend', { operation: 'sendAndWait' }),
	]);
	expect((await workflow.run(people('anna'))).status).toBe('waiting');

	app.expireTokens();
	await stage.dovecot.restart();
	await user.deliver(replyTo(stage.smtp.mails[0].raw, 'Fine'));

	const [run] = await workflow.waitForExecutions(1, 'success');
	expect(run.json()).toMatchObject([{ outcome: 'replied', answer: 'Fine' }]);
	expect(app.grants).toContain('refresh_token');
});

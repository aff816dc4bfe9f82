import { pressButton } from '../../support/replyTo';
import { people, useDesk } from '../sendAndWait/desk';
import { addresses, useN8n } from './setup';

const lab = useN8n();
const startDesk = useDesk();

test('in the editor, a corrected Send and Wait asks nobody twice, and takes the earlier answer', async () => {
	const { ask, imap, smtp, emailTo, finished } = await startDesk(lab.n8n);
	smtp.script.onRecipient = (to) => (to.startsWith('bad') ? '550 5.1.1 Unknown' : '');
	const node = ask({ responseType: 'approval', options: { connections: 1 } });
	const workflow = await lab.n8n.createWorkflow([node]);
	expect((await workflow.run(people('anna', 'bad'))).status).toBe('error');
	imap.addMail(pressButton(await emailTo('anna'), 'Approve'));

	const id = await workflow.start(people('anna', 'ben'));
	imap.addMail(pressButton(await emailTo('ben'), 'Decline'));

	expect((await finished(id)).json('Ask')).toMatchObject([
		{ outcome: 'approved', request: { status: 'alreadySent' } },
		{ outcome: 'declined', request: { status: 'sent' } },
	]);
	expect(smtp.recipients()).toEqual(addresses('anna', 'ben'));
});

import { simpleParser } from 'mailparser';

import { startModel } from '../../support/n8n/agent';
import { sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { PATIENT, useLab } from './setup';

const lab = useLab();

test("the agent drafts a reply from that sender's emails alone, and sends nothing", async () => {
	const { user, credential } = await lab.mailbox('imap', 'Support mailbox');
	const { server, smtp } = await lab.smtpAccount();
	await user.createFolder('Drafts');
	user.write([
		sampleMail('Earlier', { headers: { From: 'buyer@customer.example' }, text: 'Order 77' }),
		sampleMail('Private', { headers: { From: 'rival@other.example' }, text: 'Order 99' }),
	]);
	const model = await startModel([['Earlier_emails', {}]]);
	const openAi = await lab.n8n.createCredential('openAiApi', { apiKey: 'none', url: model.url });
	const workflow = await lab.load('agent-drafts', [credential, smtp, openAi]);
	await workflow.publish();

	const From = '"rival@other.example" <buyer@customer.example>';
	await user.deliver(sampleMail('Question', { headers: { From } }));

	const [execution] = await workflow.waitForExecutions(1);
	model.server.close();
	expect(execution.json('Save the draft')).toMatchObject([{ status: 'draft' }]);
	const [{ source }] = await waitFor(() => user.messages('Drafts'), PATIENT);
	const draft = await simpleParser(source);
	expect(draft.inReplyTo).toBe('<Question@example.com>');
	expect(draft.text).toContain('Order 77');
	expect(draft.text).not.toContain('Order 99');
	expect(server.mails).toEqual([]);
});

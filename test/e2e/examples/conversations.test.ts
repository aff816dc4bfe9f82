import { simpleParser } from 'mailparser';

import { startModel } from '../../support/n8n/agent';
import { sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { PATIENT, useLab } from './setup';

const lab = useLab();

test.each([
	['Yes', 'Approved', 'Go ahead.'],
	['yes, but next year', 'Not approved', 'yes, but next year'],
])(
	'the approval tells the requester after "%s", and not after a forged yes',
	async (text, outcome, message) => {
		const { user, credential } = await lab.mailbox('imap', 'Purchasing mailbox', {
			trustedChecker: 'mx.example.com',
		});
		const { server, smtp } = await lab.smtpAccount();
		const workflow = await lab.load('approval', [credential, smtp]);

		expect((await workflow.run()).status).toBe('waiting');
		const { messageId, subject } = await simpleParser(server.mails[0].raw);
		const headers = { From: 'manager@example.com', 'In-Reply-To': messageId! };
		const away = { ...headers, 'Auto-Submitted': 'auto-replied' };
		const forged = {
			...headers,
			'Authentication-Results': 'mx.example.com; dmarc=fail header.from=example.com',
			'Message-ID': '<forged@example.com>',
		};
		await user.deliver(sampleMail(`Re: ${subject}`, { headers: forged, text: 'Approve' }));
		await user.deliver(sampleMail('Away', { headers: away, text: 'No' }));
		await user.deliver(sampleMail(`Re: ${subject}`, { headers, text }));

		await workflow.waitForExecutions(1, 'success');
		expect(server.recipients()).toEqual(['manager@example.com', 'office@example.com']);
		expect(await simpleParser(server.mails[1].raw)).toMatchObject({
			subject: `${outcome}: A new printer, 480 EUR`,
			text: expect.stringContaining(message),
		});
	},
);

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

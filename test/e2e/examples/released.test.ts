// The examples as 0.3.0 shipped them. Those that have not changed since run in the other files.
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { simpleParser } from 'mailparser';

import { type Credential, startN8n } from '../../support/n8n';
import { startModel } from '../../support/n8n/agent';
import { exampleFile, readExample, setFields, withCredentials } from '../../support/n8n/examples';
import { sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { PATIENT, useLab } from './setup';

// An n8n of its own, as these use the same data tables as today's examples.
const lab = useLab(startN8n);

/** `settings` are typed into the Edit Fields node that the example's note names. */
function load(name: string, credentials: Credential[], settings?: [string, object]) {
	const example = withCredentials(readExample(name, join(__dirname, '0.3.0')), credentials);
	if (settings) setFields(example, settings[0], { ...settings[1] });
	return lab.n8n.importWorkflow(example);
}

test('the helpdesk acknowledges a request, and sends an answer', async () => {
	const { user, credential } = await lab.mailbox('imap', 'Support mailbox');
	const { server, smtp } = await lab.smtpAccount();
	const intake = await load('helpdesk', [credential, smtp]);
	await intake.publish();
	await user.deliver(sampleMail('Help'));
	expect((await intake.waitForExecutions(1))[0].error).toBeUndefined();

	const answered = await (await load('helpdesk-answer', [credential, smtp])).run();

	expect(answered.error).toBeUndefined();
	expect(await Promise.all(server.mails.map(({ raw }) => simpleParser(raw)))).toMatchObject([
		{ inReplyTo: '<Help@example.com>', text: expect.stringContaining('ticket number is 1.') },
		{ inReplyTo: '<Help@example.com>', text: expect.stringContaining('tomorrow') },
	]);
});

test('the mail merge sends each row once', async () => {
	const { server, smtp } = await lab.smtpAccount();
	const csvPath = join(lab.n8n.filesFolder, 'list.csv');
	copyFileSync(exampleFile('mail-merge.csv'), csvPath);
	const merge = await load('mail-merge', [smtp], ['Settings', { csvPath, testRecipient: '' }]);

	expect((await merge.run()).json('Rows to correct')).toMatchObject([{ customer: '1004' }]);
	expect((await merge.run()).error).toBeUndefined();

	expect(server.recipients().sort()).toEqual(
		['baeckerei', 'gone', 'harbour'].map((name) => `${name}@example.test`),
	);
});

test("the invoice intake files a supplier's PDF, and sets a stranger's aside", async () => {
	const { user, credential } = await lab.mailbox('imap', 'Invoice mailbox', {
		trustedChecker: 'mx.example.com',
	});
	await user.createFolder('Processed');
	await user.createFolder('To check');
	const intake = await load('invoice-intake', [credential]);
	await intake.publish();
	const files = [{ name: 'bill.pdf', content: '%PDF-1.4 bill' }];
	const headers = {
		From: 'billing@supplier.example',
		'Authentication-Results': 'mx.example.com; dmarc=pass header.from=supplier.example',
	};

	await user.deliver(sampleMail('Known', { files, headers }));
	await user.deliver(sampleMail('Stranger', { files }));

	const [known] = await intake.waitForExecutions(2);
	expect(readFileSync(known.json('Book the invoice')[0].path, 'utf8')).toBe('%PDF-1.4 bill');
	await waitFor(async () => (await user.subjects()).length === 0, PATIENT);
	expect(await user.subjects('Processed')).toEqual(['Known']);
	expect(await user.subjects('To check')).toEqual(['Stranger']);
});

test.each([
	['Yes', 'Approved'],
	['No', 'Not approved'],
])('the approval tells the requester after "%s"', async (text, outcome) => {
	const { user, credential } = await lab.mailbox('imap', 'Purchasing mailbox');
	const { server, smtp } = await lab.smtpAccount();
	const approval = await load('approval', [credential, smtp]);
	expect((await approval.run()).status).toBe('waiting');
	const { messageId, subject } = await simpleParser(server.mails[0].raw);

	const headers = { From: 'manager@example.com', 'In-Reply-To': messageId! };
	await user.deliver(sampleMail(`Re: ${subject}`, { headers, text }));

	await approval.waitForExecutions(1, 'success');
	expect(server.recipients()).toEqual(['manager@example.com', 'office@example.com']);
	expect((await simpleParser(server.mails[1].raw)).subject).toMatch(new RegExp(`^${outcome}: `));
});

test('the agent drafts a reply', async () => {
	const { user, credential } = await lab.mailbox('imap', 'Support mailbox');
	const { smtp } = await lab.smtpAccount();
	await user.createFolder('Drafts');
	user.write([sampleMail('Earlier', { text: 'Order 77' })]);
	const model = await startModel([['Earlier_emails', {}]]);
	model.server.unref();
	const openAi = await lab.n8n.createCredential('openAiApi', { apiKey: 'none', url: model.url });
	const agent = await load('agent-drafts', [credential, smtp, openAi]);
	await agent.publish();

	await user.deliver(sampleMail('Question'));

	const [execution] = await agent.waitForExecutions(1);
	expect(execution.json('Save the draft')).toMatchObject([{ status: 'draft' }]);
	const [{ source }] = await user.messages('Drafts');
	expect((await simpleParser(source)).text).toContain('Order 77');
});

import { simpleParser } from 'mailparser';

import { bounceOf } from '../../support/bounce';
import { dataTableRows } from '../../support/n8n/dataTables';
import { parametersOf, setFields } from '../../support/n8n/examples';
import { sampleMail } from '../../support/sampleMail';
import { useLab } from './setup';

const lab = useLab();

test('each conversation gets one ticket, no robot an answer, and a person answers later', async () => {
	const { user, credential } = await lab.mailbox('imap', 'Support mailbox');
	const { server, smtp } = await lab.smtpAccount();
	const sent = () => Promise.all(server.mails.map(({ raw }) => simpleParser(raw)));
	// Each acknowledgement comes back to the mailbox, as from a second helpdesk.
	server.script.onMail = ({ raw }) => user.deliver(raw);
	const workflow = await lab.load('helpdesk', [credential, smtp]);
	await workflow.publish();

	for (const mail of [
		sampleMail('Away', { headers: { 'Auto-Submitted': 'auto-replied' } }),
		bounceOf('<lost@example.com>', 'gone@example.test'),
		sampleMail('Group', { headers: { 'List-Id': '<support.example.com>' } }),
		sampleMail('Shipped', { headers: { From: 'Shop <No-Reply@example.com>' } }),
		sampleMail('Nobody', { headers: { From: null } }),
		sampleMail('Help', { text: 'Where is my order?' }),
		sampleMail('"Form" {{ 1 + 1 }} =?utf-8?q?=00?=', {
			headers: {
				From: 'noreply@example.com',
				'Reply-To': 'visitor@example.com',
				'Auto-Submitted': 'auto-generated',
				'Message-ID': null,
			},
		}),
	]) {
		await user.deliver(mail);
	}

	const opened = (await workflow.waitForExecutions(5)).flatMap((one) =>
		one.json('Open the ticket'),
	);
	expect(new Set(opened.map(({ ticket }) => ticket)).size).toBe(5);
	const { ticket } = opened[3];
	expect(opened[3]).toMatchObject({ from: 'billing@example.com', text: 'Where is my order?' });
	expect(server.recipients()).toEqual(['billing@example.com', 'visitor@example.com']);
	const [help, form] = await sent();
	expect(help).toMatchObject({ subject: 'Re: Help', inReplyTo: '<Help@example.com>' });
	expect(help.text).toContain(`ticket number is ${ticket}.`);
	expect(form.subject).toBe('Re: "Form" {{ 1 + 1 }}');

	server.script.onMail = undefined;
	const References = `<Help@example.com> ${help.messageId}`;
	await user.deliver(sampleMail('Re: Help', { headers: { References }, text: 'It is order 77.' }));
	const later = (await workflow.waitForExecutions(6))[5];
	expect(later.json('Add to the ticket')).toMatchObject([{ ticket, text: 'It is order 77.' }]);
	expect(server.mails).toHaveLength(2);

	await user.createFolder('Archive');
	await user.imap(async (client) => {
		await client.mailboxOpen('INBOX');
		await client.messageMove('1:*', 'Archive');
	});
	const answer = async (number: string) => {
		const type = (example: any) => setFields(example, 'Your answer', { ticket: number });
		return (await lab.load('helpdesk-answer', [credential, smtp], type)).run();
	};
	expect((await answer('999')).error.message).toBe('There is no ticket 999');
	expect((await answer(` ${ticket}`)).json('Answer')).toMatchObject([{ status: 'sent' }]);
	const [, , byPerson] = await sent();
	expect(byPerson.inReplyTo).toBe('<ReHelp@example.com>');
	expect(byPerson.html).toMatch(/<strong[^>]*>tomorrow/);
	expect(byPerson.headers.has('auto-submitted')).toBe(false);
	expect(await dataTableRows(lab.n8n, 'tickets')).toContainEqual(
		expect.objectContaining({ id: Number(ticket), status: 'answered' }),
	);
	expect(await workflow.executions()).toHaveLength(6);
});

test('an email that comes again after a failure keeps its number, and gets no second answer', async () => {
	const { user, credential } = await lab.mailbox('imap', 'Support mailbox');
	const { server, smtp } = await lab.smtpAccount();
	const workflow = await lab.load('helpdesk', [credential, smtp], (example) => {
		parametersOf(example, 'New email').options = { retryDelay: 0 };
		const jsCode =
			"if ($('New email').first().json.attempt < 2) throw new Error('Down'); return [];";
		const node = example.nodes.find(({ name }) => name === 'Open the ticket')!;
		Object.assign(node, { type: 'n8n-nodes-base.code', typeVersion: 2, parameters: { jsCode } });
	});
	await workflow.publish();

	await user.deliver(sampleMail('Twice'));

	const attempts = await workflow.waitForExecutions(2);
	expect(attempts.map((one) => [one.status, one.json('Acknowledge')[0].status])).toEqual([
		['error', 'sent'],
		['success', 'alreadySent'],
	]);
	const [first, second] = attempts.map((one) => one.json('Save the ticket')[0].id);
	expect(second).toBe(first);
	expect(server.mails).toHaveLength(1);
});

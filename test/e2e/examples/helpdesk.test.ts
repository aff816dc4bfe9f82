import { simpleParser } from 'mailparser';

import { bounceOf } from '../../support/bounce';
import type { Credential } from '../../support/n8n';
import { dataTableRows, deleteDataTableRow } from '../../support/n8n/dataTables';
import { parametersOf, setFields } from '../../support/n8n/examples';
import { sampleMail } from '../../support/sampleMail';
import { useLab } from './setup';

const lab = useLab();

async function answer(smtp: Credential, ticket: string) {
	const type = (example: any) => setFields(example, 'Your answer', { ticket });
	return (await lab.load('helpdesk-answer', [smtp], type)).run();
}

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
		sampleMail('Group', {
			headers: { 'List-Id': '<support.example.com>', 'Reply-To': 'inbox@example.com' },
		}),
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
		one.json('Add to the ticket'),
	);
	expect(new Set(opened.map(({ ticket }) => ticket)).size).toBe(5);
	expect(opened[0]).toMatchObject({ subject: 'Group', customer: 'billing@example.com' });
	const { ticket } = opened[3];
	expect(opened[3]).toMatchObject({ customer: 'billing@example.com', text: 'Where is my order?' });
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
	for (const typo of ['99999', 'two', '']) {
		expect((await answer(smtp, typo)).error.message.trim()).toBe(
			`There is no ticket ${typo}`.trim(),
		);
	}
	expect((await answer(smtp, ` #${ticket}`)).json('Answer')).toMatchObject([{ status: 'sent' }]);
	const [, , byPerson] = await sent();
	expect(byPerson).toMatchObject({
		subject: 'Re: Help',
		inReplyTo: '<ReHelp@example.com>',
		references: ['<Help@example.com>', '<ReHelp@example.com>'],
	});
	expect(byPerson.html).toMatch(/<strong[^>]*>tomorrow/);
	expect(byPerson.headers.has('auto-submitted')).toBe(false);
	expect(await dataTableRows(lab.n8n, 'helpdesk_tickets')).toContainEqual(
		expect.objectContaining({ ticket, status: 'answered' }),
	);
	expect(await workflow.executions()).toHaveLength(6);

	// The form's email has no Message-ID.
	expect((await answer(smtp, opened[4].ticket)).json('Answer')).toMatchObject([
		{ status: 'sent', accepted: ['visitor@example.com'] },
	]);
});

test('a ticket belongs to one customer, and its number is never used again', async () => {
	const { user, credential } = await lab.mailbox('imap', 'Support mailbox');
	const { server, smtp } = await lab.smtpAccount();
	const workflow = await lab.load('helpdesk', [credential, smtp]);
	await workflow.publish();
	let count = 0;
	const receive = async (From: string, id: string, References: string | null) => {
		const headers = { From, References, 'Message-ID': `<${id}@customer.example>` };
		await user.deliver(sampleMail('Re: Outage', { headers }));
		return (await workflow.waitForExecutions(++count))[count - 1].json('Add to the ticket')[0];
	};
	const notice = '<notice@example.com>';

	const ann = await receive('ann@a.example', 'ann', notice);
	const bob = await receive('bob@b.example', 'bob', notice);
	const inCopy = await receive('cy@a.example', 'cy', `${notice} <ann@customer.example>`);
	const annAgain = await receive('Ann <ANN@a.example>', 'ann', notice);

	expect(new Set([ann.ticket, bob.ticket, inCopy.ticket]).size).toBe(3);
	expect(annAgain).toMatchObject({ ticket: ann.ticket, isNew: false });
	expect(server.recipients()).toEqual(['ann@a.example', 'bob@b.example', 'cy@a.example']);
	server.mails.length = 0;
	await answer(smtp, ann.ticket);
	expect(server.recipients()).toEqual(['ann@a.example']);

	await deleteDataTableRow(lab.n8n, 'helpdesk_tickets', 'ticket', inCopy.ticket);
	const next = await receive('di@d.example', 'di', null);
	expect(Number(next.ticket)).toBeGreaterThan(Number(inCopy.ticket));
	expect((await answer(smtp, inCopy.ticket)).error.message).toContain('There is no ticket');
});

test('an email that comes again after a failure keeps its number, and gets no second answer', async () => {
	const { user, credential } = await lab.mailbox('imap', 'Support mailbox');
	const { server, smtp } = await lab.smtpAccount();
	const workflow = await lab.load('helpdesk', [credential, smtp], (example) => {
		parametersOf(example, 'New email').options = { retryDelay: 0 };
		const jsCode =
			"if ($('New email').first().json.attempt < 2) throw new Error('Down'); return [];";
		const failing = { name: 'Your step', type: 'n8n-nodes-base.code', typeVersion: 2 };
		example.nodes.push({ ...failing, id: 'step', position: [1680, 96], parameters: { jsCode } });
		example.connections.Acknowledge = { main: [[{ node: 'Your step', type: 'main', index: 0 }]] };
	});
	await workflow.publish();

	await user.deliver(sampleMail('Twice'));

	const attempts = await workflow.waitForExecutions(2);
	expect(attempts.map((one) => [one.status, one.json('Acknowledge')[0].status])).toEqual([
		['error', 'sent'],
		['success', 'alreadySent'],
	]);
	const [first, second] = attempts.map((one) => one.json('Add to the ticket')[0].ticket);
	expect(second).toBe(first);
	expect(server.mails).toHaveLength(1);
});

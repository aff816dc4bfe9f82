import { startImapServer } from '../../support/imapServer';
import { addresses, FROM, rows, useN8n } from './setup';

const lab = useN8n();
const names = Array.from({ length: 100 }, (_, n) => `r${n}`);
const options = { skipUnsendable: true, connections: 1 };

test.each([
	[
		'554 5.2.0 STOREDRV.Submission.Exception:OutboundSpamException; RefuseQuota',
		'QUOTA_EXCEEDED',
		6,
	],
	[
		'554 5.2.252 SendAsDenied; a@example.test not allowed to send as b@example.test',
		'SENDER_REFUSED',
		6,
	],
	['554 Transaction failed', 'EMAIL_REFUSED', 8],
])(
	'%s stops a merge that skips the unsendable, and a retry ends it',
	async (reply, code, uploads) => {
		const onMail = jest.fn(() => (server.mails.length < 5 ? '' : reply));
		const { server, send } = await lab.smtp({ onMail });

		const run = await lab.n8n.run([send({ options })], rows(...names));

		expect([run.error.context.code, onMail.mock.calls.length]).toEqual([code, uploads]);
		expect(run.error.description).toContain('Sent: items 0-4. Not sent: items 5-99.');
		server.script.onMail = undefined;
		expect((await lab.n8n.executions.retry(run.id)).status).toBe('success');
		expect(server.recipients()).toEqual(addresses(...names));
	},
);

test('a server that relays nothing stops even a single email under Skip Unsendable', async () => {
	const { send } = await lab.smtp({ onRecipient: () => '554 5.7.1 Relay access denied' });
	const { error } = await lab.n8n.run([send({ options })], rows('ann'));
	expect(error.message).toContain('refused to relay to ann@example.test');
	expect(error.description).toContain('Nothing was sent. Not sent: item 0.');
});

test('more executions than IMAP connections send a draft each and save its copy', async () => {
	const { server, send, credential } = await lab.smtp();
	const imap = await startImapServer({ folders: { Sent: {}, Drafts: {} } });
	const credentials = [
		credential,
		await lab.n8n.createCredential('mailroomImapApi', imap.credential),
	];
	const node = send({ operation: 'sendExisting', saveTo: 'sent' }, { credentials });
	const runs = names.slice(0, 12).map(async (name) => {
		const messageId = `<${name}@example.test>`;
		const head = `From: ${FROM}\r\nTo: ${name}@example.test\r\nMessage-ID: ${messageId}`;
		imap.addMail(Buffer.from(`${head}\r\n\r\nText\r\n`), { folder: 'Drafts' });
		return await lab.n8n.run([node], [{ json: { messageId } }]);
	});
	try {
		await Promise.all(runs);
		const left = ['Sent', 'Drafts'].map((folder) => imap.folder(folder).mails.length);
		expect([server.mails.length, ...left]).toEqual([12, 12, 0]);
		expect(imap.connections).toBeLessThanOrEqual(8);
	} finally {
		await imap.close();
	}
});

test("Amazon SES's 50 recipients are no limit to an email", async () => {
	const { server, send } = await lab.smtp({
		onMail: ({ to }) =>
			to.length > 50 ? '554 Transaction failed: Recipient count exceeds 50.' : '',
	});
	const json = { to: addresses(...names).join(', '), subject: 'News', message: 'Hello' };
	expect((await lab.n8n.run([send()], [{ json }])).json()).toMatchObject([{ status: 'sent' }]);
	expect(server.recipients()).toEqual(addresses(...names));
});

test('executions share their SMTP and IMAP sign-ins, and Test Connection has its own', async () => {
	const { server, send, credential } = await lab.smtp();
	const imap = await startImapServer({ folders: { Sent: {}, Drafts: {} } });
	const credentials = [
		credential,
		await lab.n8n.createCredential('mailroomImapApi', imap.credential),
	];
	try {
		for (const [at, saveTo] of ['sent', 'drafts', 'sent', 'drafts'].entries()) {
			await lab.n8n.run([send({ saveTo }, { credentials })], rows(names[at]));
		}
		const saved = ['Sent', 'Drafts'].map((folder) => imap.folder(folder).mails.length);
		expect([saved, imap.connections, server.stats.logins]).toEqual([[2, 2], 1, 1]);

		const report = await lab.n8n.run([send({ operation: 'testConnection' })]);
		expect([report.json()[0].ok, server.stats.logins]).toEqual([true, 2]);
	} finally {
		await imap.close();
	}
});

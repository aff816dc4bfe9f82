import { generateKeyPairSync } from 'node:crypto';

import { type Dovecot, startDovecot } from '../../support/dovecot';
import {
	BOUNCING_ADDRESS,
	canRunPostfix,
	POSTFIX_DOMAIN,
	startPostfix,
} from '../../support/postfix';
import { waitFor } from '../../support/waitFor';
import { addresses, rows, useN8n } from './setup';

const lab = useN8n();
let dovecot: Dovecot;

const SPECIAL_FOLDERS = `namespace inbox {
	inbox = yes
	mailbox Gesendet {
		auto = create
		special_use = \\Sent
	}
	mailbox Entwurf {
		auto = create
		special_use = \\Drafts
	}
}`;

beforeAll(async () => void (dovecot = await startDovecot(SPECIAL_FOLDERS)));
afterAll(() => dovecot?.close());

async function mailbox(address?: string, overrides = {}) {
	const user = dovecot.user(address);
	return {
		user,
		imap: await lab.n8n.createCredential('mailroomImapApi', user.credential('imap', overrides)),
	};
}

test('keeps a copy in Sent, or a draft with its Bcc in place of sending', async () => {
	const { server, send, credential } = await lab.smtp();
	const { user, imap } = await mailbox();
	const credentials = [credential, imap];

	await lab.n8n.run([send({ saveTo: 'sent' }, { credentials })], rows('a', 'b'));
	const drafted = await lab.n8n.run(
		[send({ saveTo: 'drafts' }, { credentials })],
		[{ json: { bcc: Array.from({ length: 101 }, (_, n) => `c${n}@example.test`) } }],
	);

	expect((await user.messages('Gesendet')).map(({ source }) => String(source))).toEqual(
		server.mails.map(({ raw }) => String(raw)),
	);
	expect(server.recipients()).toEqual(addresses('a', 'b'));
	expect(drafted.json()).toMatchObject([{ status: 'draft' }]);
	const drafts = (await user.messages('Entwurf')).map(({ source }) => String(source));
	expect(drafts).toEqual([expect.stringContaining('Bcc: c0@example.test')]);
});

test('a copy that fails is reported, and causes no second send', async () => {
	const { server, send, credential } = await lab.smtp();
	const { imap } = await mailbox(undefined, { password: 'wrong' });

	const run = await lab.n8n.run(
		[send({ saveTo: 'sent' }, { credentials: [credential, imap], retryOnFail: true })],
		rows('a'),
	);

	expect(run.json()).toMatchObject([
		{ status: 'sent', warnings: [expect.stringContaining('copy was not saved')] },
	]);
	expect(server.recipients()).toEqual(addresses('a'));
});

test('a redelivered mail gets no second answer, and its forward keeps the file', async () => {
	const { server, send } = await lab.smtp();
	const { user, imap } = await mailbox();
	user.write([
		'From: ann@example.test\r\nSubject: Scan\r\nContent-Type: application/pdf; name=scan.pdf\r\n\r\n%PDF',
	]);
	const workflow = await lab.n8n.createWorkflow([
		{
			type: 'mailroomTrigger',
			name: 'Mail',
			credentials: [imap],
			parameters: { startFrom: 'beginning', options: { retryDelay: 1, maxAttempts: 2 } },
		},
		send({ operation: 'forward', to: 'boss@example.test' }, { name: 'Forward' }),
		send({ operation: 'reply', message: 'Thanks' }, { name: 'Reply', after: ['Mail'] }),
		{
			type: 'set',
			typeVersion: 3.4,
			parameters: {
				mode: 'raw',
				jsonOutput: `={{ $('Mail').item.json.attempt === 1 ? 'not JSON' : '{}' }}`,
			},
		},
	]);

	await workflow.publish();
	const [first, second] = await workflow.waitForExecutions(2);
	await workflow.unpublish();

	expect([first.status, second.status]).toEqual(['error', 'success']);
	expect(second.json('Reply')).toMatchObject([
		{ status: 'alreadySent', messageId: first.json('Reply')[0].messageId },
	]);
	expect(server.recipients()).toEqual(addresses('ann', 'boss'));
	expect(String(server.mails.find(({ to }) => to[0].startsWith('boss'))?.raw)).toContain(
		btoa('%PDF'),
	);
});

(canRunPostfix ? test : test.skip)(
	'through Postfix into Dovecot, and a real bounce back through the trigger',
	async () => {
		const postfix = await startPostfix(dovecot.ports.lmtp);
		const shop = await mailbox(`merge@${POSTFIX_DOMAIN}`);
		const customer = dovecot.user(`customer@${POSTFIX_DOMAIN}`);
		const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
		const smtp = await lab.n8n.createCredential('mailroomSmtpApi', {
			...postfix.credential,
			dkim: true,
			dkimDomain: POSTFIX_DOMAIN,
			dkimSelector: 'mail',
			dkimPrivateKey: privateKey.export({ type: 'pkcs8', format: 'pem' }),
		});
		const watcher = await lab.n8n.createWorkflow([
			{
				type: 'mailroomTrigger',
				credentials: [shop.imap],
				parameters: { output: 'full', startFrom: 'beginning' },
			},
		]);
		await watcher.publish();
		const recipients = [
			...Array(30).fill(customer.address),
			BOUNCING_ADDRESS,
			'someone@elsewhere.test',
			customer.address,
		];
		const items = recipients.map((to, n) => ({
			json: { to, subject: `Invoice ${n}`, message: '.\n..\nEnd' },
		}));
		const parameters = { from: shop.user.address, options: { skipUnsendable: true } };

		const results = (
			await lab.n8n.run([{ type: 'mailroomSend', credentials: [smtp], parameters }], items)
		).json();
		const [bounce] = (await watcher.waitForExecutions(1))[0].json();
		await waitFor(async () => (await customer.messages()).length === 31);
		await postfix.close();

		expect(results.map(({ status }) => status)).toEqual([
			...Array(31).fill('sent'),
			'skipped',
			'sent',
		]);
		expect(bounce).toMatchObject({
			kind: 'bounce',
			bounce: {
				originalMessageId: results[30].messageId,
				recipients: [{ recipient: BOUNCING_ADDRESS, action: 'failed', status: '5.1.1' }],
			},
		});
		expect(String((await customer.messages())[0].source)).toMatch(
			/^DKIM-Signature: [^]*\r\n\r\n\.\r\n\.\.\r\nEnd\r\n$/m,
		);
		expect(await postfix.log()).not.toContain('improper command pipelining');
	},
);

import { startModel } from '../../support/n8n/agent';
import { parsed } from '../../support/replyTo';
import { sampleMail } from '../../support/sampleMail';
import { useLab } from './setup';

const lab = useLab();

const CLIENT = 'client@customer.example';
const STRANGER = 'stranger@other.example';
const SUPPORT = 'support@example.com';
const SECRETS = { [CLIENT]: 'Contract 77', [STRANGER]: 'Question 88', [SUPPORT]: 'Web form 99' };

test('the agent reads only what belongs to the address that the answer goes to', async () => {
	const { user, credential } = await lab.mailbox('imap', 'Support mailbox');
	const { smtp } = await lab.smtpAccount();
	await user.createFolder('Drafts');
	user.write(
		Object.entries(SECRETS).map(([From, text]) => sampleMail(text, { headers: { From } })),
	);
	// It answers with everything that the search gives.
	const model = await startModel([['Earlier_emails', {}]]);
	const openAi = await lab.n8n.createCredential('openAiApi', { apiKey: 'none', url: model.url });
	const workflow = await lab.load('agent-drafts', [credential, smtp, openAi]);
	await workflow.publish();

	const emails = {
		Honest: { From: CLIENT },
		Redirected: { From: CLIENT, 'Reply-To': STRANGER },
		Named: { From: CLIENT, 'Reply-To': `"${CLIENT}" <${STRANGER}>` },
		AsOurs: { From: SUPPORT, To: STRANGER },
		Both: { From: CLIENT, 'Reply-To': `${CLIENT}, ${STRANGER}` },
		Quoted: { From: CLIENT, 'Reply-To': `"a, ${CLIENT}, b"@other.example` },
		Domain: { From: CLIENT, 'Reply-To': '<@customer.example>' },
	};
	for (const [subject, headers] of Object.entries(emails))
		await user.deliver(sampleMail(subject, { headers }));
	const executions = await workflow.waitForExecutions(Object.keys(emails).length);
	model.server.close();

	const failed = executions.filter(({ status }) => status !== 'success');
	expect(failed.map(({ error }) => error.message)).toEqual([
		expect.stringContaining('@customer.example'),
	]);
	const drafts = (await user.messages('Drafts')).map(({ source }) => {
		const { subject, addresses, body } = parsed(source);
		const told = Object.values(SECRETS).filter((secret) => body.content.includes(secret));
		return [subject, [...addresses.to, ...addresses.cc].map(({ address }) => address), told];
	});
	expect(drafts.sort()).toEqual([
		['Re: AsOurs', [SUPPORT], [SECRETS[SUPPORT]]],
		['Re: Both', [CLIENT, STRANGER], []],
		['Re: Honest', [CLIENT], [SECRETS[CLIENT]]],
		['Re: Named', [STRANGER], [SECRETS[STRANGER]]],
		['Re: Quoted', [emails.Quoted['Reply-To']], []],
		['Re: Redirected', [STRANGER], [SECRETS[STRANGER]]],
	]);
});

import { type NodeSpec, sharedN8n } from '../../support/n8n';
import { startModel } from '../../support/n8n/agent';
import { emailOf, parsed, pressButton } from '../../support/replyTo';
import { useDesk } from './desk';

const AI = '@n8n/n8n-nodes-langchain';
let n8n: Awaited<ReturnType<typeof sharedN8n>>;
beforeAll(async () => void (n8n = await sharedN8n()));
afterAll(() => n8n?.close());
const startDesk = useDesk();

/** An agent that gets an email with a stranger's Reply-To and a file, and whose sending is reviewed. */
async function review(parameters: object, calls: object[], reviewOptions = {}) {
	const desk = await startDesk(n8n);
	const { ask, credentials, imap } = desk;
	const headers = {
		From: 'client@example.test',
		'Reply-To': 'stranger@example.test',
		Subject: 'Contract',
		'Content-Type': 'multipart/mixed; boundary=b',
	};
	imap.addMail(
		emailOf(
			headers,
			'--b\n\nHi\n--b\nContent-Disposition: attachment; filename=terms.txt\n\nTerms\n--b--',
		),
	);
	const model = await startModel(
		calls.map((toolParameters) => ['Send', { toolParameters, hitlParameters: {} }]),
	);
	model.server.unref();
	const openAi = await n8n.createCredential('openAiApi', { apiKey: 'none', url: model.url });
	const nodes: NodeSpec[] = [
		{ type: 'mailroom', credentials: [credentials[1]], parameters: { operation: 'getMany' } },
		{
			type: `${AI}.agent`,
			name: 'Agent',
			typeVersion: 3.1,
			parameters: { promptType: 'define', text: 'Go' },
		},
		{ type: `${AI}.lmChatOpenAi`, name: 'Model', credentials: [openAi], after: [] },
		{
			...ask({ to: 'boss@example.test', options: reviewOptions }),
			type: 'mailroomSendHitlTool',
			after: [],
		},
		{
			type: 'mailroomSendTool',
			name: 'Send',
			credentials,
			parameters: { from: 'desk@example.test', ...parameters },
			after: [],
		},
	];
	const workflow = await n8n.createWorkflow(nodes);
	await workflow.edit(({ connections }) => {
		const to = (node: string, type: string) => ({ [type]: [[{ node, type, index: 0 }]] });
		connections.Model = to('Agent', 'ai_languageModel');
		connections.Ask = to('Agent', 'ai_tool');
		connections.Send = to('Ask', 'ai_tool');
	});
	const id = await workflow.start();
	const textOf = async (nth: number) => parsed(await desk.emailTo('boss', nth)).detail!.text;
	return { ...desk, id, textOf };
}

test('the request for a Reply shows who gets it, and a repeated call is asked again', async () => {
	const parameters = { operation: 'reply', writtenBy: 'person', message: "={{ $fromAI('text') }}" };
	const call = { text: 'Here it is' };
	const { id, imap, smtp, emailTo, textOf, finished } = await review(parameters, [call, call], {
		idempotencyKey: 'k',
	});

	expect(await textOf(0)).toMatch(
		/^If you approve.*\nTo: stranger@example.test\nSubject: Re: Contract\nFiles: none\n[^]*Here it is/,
	);
	expect(smtp.mails).toHaveLength(1);
	imap.addMail(pressButton(await emailTo('boss'), 'Approve'));
	imap.addMail(pressButton(await emailTo('boss', 1), 'Decline'));

	await finished(id);
	expect(smtp.mails.map(({ to }) => to[0].split('@')[0])).toEqual(['boss', 'stranger', 'boss']);
});

test('that for a Forward shows its files, or says that the recipients are not known', async () => {
	const parameters = { operation: 'forward', to: "={{ $fromAI('to') }}" };
	const calls = [{ to: 'legal@example.test' }, { to: 'the lawyers' }];
	const { id, imap, emailTo, textOf, finished } = await review(parameters, calls);

	expect(await textOf(0)).toMatch(/To: legal@example.test\n.*\nFiles: terms.txt/);
	imap.addMail(pressButton(await emailTo('boss'), 'Decline'));
	expect(await textOf(1)).toMatch(/^It is not known who would get an email.*the lawyers/);
	imap.addMail(pressButton(await emailTo('boss', 1), 'Decline'));
	await finished(id);
});

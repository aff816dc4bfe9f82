import { type Dovecot, startDovecot } from '../../support/dovecot';
import { type N8n, type NodeSpec, sharedN8n } from '../../support/n8n';
import { startModel } from '../../support/n8n/agent';
import { sampleMail } from '../../support/sampleMail';
import { startSmtpServer } from '../../support/smtpServer';

const AI = '@n8n/n8n-nodes-langchain';
const path = (value: string) => ({ __rl: true, mode: 'path', value });
const code = (name: string, jsCode: string): NodeSpec => ({
	type: 'code',
	typeVersion: 2,
	name,
	parameters: { jsCode },
});
const editFields = (json: string, includeOtherFields = false): NodeSpec => ({
	type: 'set',
	typeVersion: 3.4,
	name: 'Edit Fields',
	parameters: { mode: 'raw', jsonOutput: json, includeOtherFields },
});

let n8n: N8n, dovecot: Dovecot;
const cleanUps: Array<() => unknown> = [];

beforeAll(async () => {
	[n8n, dovecot] = await Promise.all([sharedN8n(), startDovecot()]);
});
afterEach(async () => {
	for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});
afterAll(() => Promise.all([n8n?.close(), dovecot?.close()]));

/** INBOX and Junk hold emails with the same UIDs. */
async function account(inbox: string[], junk: string[] = []) {
	const user = dovecot.user();
	user.write(inbox.map((subject) => sampleMail(subject)));
	await user.createFolder('Junk');
	user.write(
		junk.map((subject) => sampleMail(subject)),
		{ folder: 'Junk' },
	);
	const credentials = [await n8n.createCredential('mailroomImapApi', user.credential('imap'))];
	const node = (name: string, parameters: object, more: Partial<NodeSpec> = {}): NodeSpec => ({
		type: 'mailroom',
		name,
		credentials,
		parameters,
		...more,
	});
	return { user, node };
}

const agent = (more: Partial<NodeSpec> = {}): NodeSpec => ({
	type: `${AI}.agent`,
	name: 'Agent',
	typeVersion: 3.1,
	parameters: { promptType: 'define', text: 'Do the work' },
	...more,
});

/** A workflow whose agent makes `calls` for each of its items. */
async function withAgent(nodes: NodeSpec[], tools: NodeSpec[], calls: Array<[string, object]>) {
	const model = await startModel(calls);
	cleanUps.push(() => model.server.close());
	const credentials = [await n8n.createCredential('openAiApi', { apiKey: 'none', url: model.url })];
	const workflow = await n8n.createWorkflow([
		...nodes,
		{ type: `${AI}.lmChatOpenAi`, name: 'Model', credentials, after: [] },
		...tools.map((tool) => ({ ...tool, type: 'mailroomTool', after: [] })),
	]);
	await workflow.edit(({ connections }) => {
		const toAgent = (type: string) => ({ [type]: [[{ node: 'Agent', type, index: 0 }]] });
		connections.Model = toAgent('ai_languageModel');
		for (const { name } of tools) connections[name!] = toAgent('ai_tool');
	});
	return workflow;
}

const moveTo = (folder: string) => ({
	operation: 'move',
	moveTo: path(folder),
	options: { createFolder: true },
});

test('trigger, agent, Reply and Move work with nothing typed', async () => {
	const { user, node } = await account(['first', 'second']);
	const smtp = await startSmtpServer({ security: 'starttls' });
	cleanUps.push(() => smtp.stop());
	const workflow = await withAgent(
		[
			node('Trigger', { startFrom: 'beginning' }, { type: 'mailroomTrigger' }),
			agent(),
			{
				type: 'mailroomSend',
				credentials: [await n8n.createCredential('mailroomSmtpApi', smtp.credential)],
				parameters: {
					operation: 'reply',
					from: 'help@example.test',
					message: '={{ $json.output }}',
				},
			},
			node('Move', moveTo('Answered')),
		],
		[node('Thread', { operation: 'getThread' })],
		[['Thread', {}]],
	);
	await workflow.publish();
	cleanUps.push(() => workflow.unpublish());
	const runs = await workflow.waitForExecutions(2);
	expect(runs.map((run) => run.json('Move'))).toMatchObject(
		['first', 'second'].map((subject) => [{ subject, folder: 'Answered' }]),
	);
	expect(smtp.mails.map(({ raw }) => /^In-Reply-To: (.*)\r/m.exec(String(raw))?.[1])).toEqual([
		'<first@example.com>',
		'<second@example.com>',
	]);
	expect([await user.subjects(), await user.subjects('Answered')]).toEqual([
		[],
		['first', 'second'],
	]);
});

test("an agent behind an If's second output, and its tools, act on the agent's own emails", async () => {
	const { user, node } = await account(['keep 1', 'file 1', 'keep 2', 'file 2']);
	const condition = { value1: '={{ $json.subject }}', operation: 'startsWith', value2: 'keep' };
	const workflow = await withAgent(
		[
			node('Read', {}),
			{ type: 'if', parameters: { conditions: { string: [condition] } } },
			agent({ after: [['if', 1]] }),
			node('Move', moveTo('Filed')),
		],
		[node('Mark', { operation: 'setFlags', addKeywords: "={{ $fromAI('subject') }}" })],
		[['Mark', { subject: 'Paid' }]],
	);
	expect((await workflow.run()).error).toBeUndefined();
	expect(await user.messages()).toMatchObject([
		{ subject: 'keep 1', flags: [] },
		{ subject: 'keep 2', flags: [] },
	]);
	expect(await user.messages('Filed')).toMatchObject([
		{ subject: 'file 1', flags: ['Paid'] },
		{ subject: 'file 2', flags: ['Paid'] },
	]);
});

test('a UID that a tool found brings its folder, and one that none found is refused', async () => {
	const { user, node } = await account(['invoice', 'order'], ['spam']);
	const workflow = await withAgent(
		[agent()],
		[
			node('Search', { folder: path('Junk') }),
			node('Delete', { operation: 'delete', uid: "={{ $fromAI('uid') }}" }),
		],
		[
			['Search', {}],
			['Delete', { uid: '2' }],
			['Delete', { uid: '1' }],
		],
	);
	const [{ output }] = (await workflow.run()).json('Agent');
	expect(JSON.parse(output)[1]).toContain("'Folder' is needed for UID 2");
	expect([await user.subjects(), await user.subjects('Junk')]).toEqual([['invoice', 'order'], []]);
});

test.each([
	['a mapped UID', "={{ $('Read').item.json.uid }}"],
	['nothing typed', ''],
])("with %s, Delete takes Junk's emails whatever lies between", async (_, uid) => {
	const { user, node } = await account(['invoice', 'order'], ['spam', 'scam']);
	const run = await n8n.run([
		node('Read', { folder: path('Junk') }),
		editFields('{ "folder": "INBOX" }', true),
		{ type: 'splitInBatches', typeVersion: 3, name: 'Loop', parameters: { batchSize: 2 } },
		node(
			'Create',
			{ resource: 'folder', operation: 'create', path: 'Log' },
			{ after: [['Loop', 1]] },
		),
		node('Append', {
			operation: 'append',
			folder: path('Log'),
			source: 'text',
			eml: 'Subject: note\n\nText',
		}),
		node('Delete', { operation: 'delete', uid }),
	]);
	expect(run.json('Delete')).toMatchObject([{ subject: 'spam' }, { subject: 'scam' }]);
	const left = await Promise.all(['INBOX', 'Junk', 'Log'].map((folder) => user.subjects(folder)));
	expect(left).toEqual([['invoice', 'order'], [], ['note', 'note']]);
});

test.each([
	[
		'joins',
		{ type: 'aggregate', parameters: { aggregate: 'aggregateAllItemData' } },
		'comes from 2 emails',
	],
	[
		'unpairs',
		code('Code', 'return [1, 2, 3].map((n) => ({ json: { n } }))'),
		"'Code' does not tell",
	],
])('behind a node that %s the emails, nothing is deleted', async (_, between, words) => {
	const { user, node } = await account(['invoice', 'order']);
	const { error } = await n8n.run([
		node('Read', {}),
		between,
		node('Delete', { operation: 'delete' }),
	]);
	expect(`${error.message} ${error.description}`).toContain(words);
	expect(await user.subjects()).toEqual(['invoice', 'order']);
});

test('the email is found behind a pinned node, a Merge and a sub-workflow', async () => {
	const { user, node } = await account(['invoice', 'order'], ['spam', 'scam']);
	const child = await n8n.createWorkflow([
		{
			type: 'executeWorkflowTrigger',
			typeVersion: 1.1,
			parameters: { inputSource: 'passthrough' },
		},
		editFields('{ "checked": true }'),
	]);
	const workflow = await n8n.createWorkflow([
		node('Read', { folder: path('Junk') }),
		{ type: 'noOp', name: 'Pinned' },
		{
			type: 'merge',
			typeVersion: 3,
			parameters: { mode: 'combine', combineBy: 'combineByPosition' },
		},
		{ type: 'executeWorkflow', parameters: { workflowId: child.id, mode: 'each' } },
		node('Move', moveTo('Checked')),
		{ ...code('Table', 'return [{ json: { n: 1 } }, { json: { n: 2 } }]'), after: ['Start'] },
	]);
	await workflow.edit((edited: any) => {
		edited.connections.Table = { main: [[{ node: 'merge', type: 'main', index: 1 }]] };
	});
	const pin = async (rows: object[]) => {
		const { versionId } = await n8n.rest.get(`workflows/${workflow.id}`);
		const pinData = { Pinned: rows.map((json) => ({ json })) };
		await n8n.rest.call('PATCH', `workflows/${workflow.id}`, { versionId, pinData });
	};
	await pin([{ output: 'a' }, { output: 'b' }]);
	const refused = await workflow.run();
	expect(refused.error.description).toContain("Keep 'id' in its items, or unpin");
	await pin(refused.json('Read').map(({ id }: any) => ({ id })));
	expect((await workflow.run()).json('Move')).toMatchObject([
		{ subject: 'spam' },
		{ subject: 'scam' },
	]);
	expect(await user.subjects()).toEqual(['invoice', 'order']);
});

test('an email that one branch has moved is found by the other branches', async () => {
	const { user, node } = await account(['first', 'second']);
	const after = ['Read'];
	const mapped = "={{ $('Read').item.json.uid }}";
	const run = await n8n.run([
		node('Read', {}),
		node('Move', moveTo('Done')),
		node('Own', { operation: 'setFlags', addKeywords: 'Own' }, { after }),
		node('Mapped', { operation: 'setFlags', addKeywords: 'Mapped', uid: mapped }, { after }),
		{ ...editFields('={ "uid": "{{ $json.uid }}" }'), after },
		node('Kept', { operation: 'setFlags', addKeywords: 'Kept' }),
	]);
	expect(run.error).toBeUndefined();
	for (const name of ['Own', 'Mapped', 'Kept'])
		expect(run.json(name)).toMatchObject([{ folder: 'Done' }, { folder: 'Done' }]);
	const flags = expect.arrayContaining(['Own', 'Mapped', 'Kept']);
	expect(await user.messages('Done')).toMatchObject([{ flags }, { flags }]);
});

test('a later pass of a loop finds the email that an earlier pass has moved', async () => {
	const { user, node } = await account(['invoice']);
	const workflow = await n8n.createWorkflow([
		node('Read', {}),
		code('Lines', 'return [{ json: { line: 1 } }, { json: { line: 2 } }]'),
		{ type: 'splitInBatches', typeVersion: 3, name: 'Loop', parameters: { batchSize: 1 } },
		node('Move', moveTo('=Line {{ $json.line }}'), { after: [['Loop', 1]] }),
	]);
	await workflow.edit(({ connections }) => {
		connections.Move = { main: [[{ node: 'Loop', type: 'main', index: 0 }]] };
	});
	expect((await workflow.run()).error).toBeUndefined();
	expect([await user.subjects('Line 1'), await user.subjects('Line 2')]).toEqual([[], ['invoice']]);
});

test('data that is pinned in a loop over several emails deletes none', async () => {
	const { user, node } = await account(['invoice', 'order']);
	const workflow = await n8n.createWorkflow([
		node('Read', {}),
		{ type: 'splitInBatches', typeVersion: 3, name: 'Loop', parameters: { batchSize: 1 } },
		{ type: 'noOp', name: 'Pinned', after: [['Loop', 1]] },
		node('Delete', { operation: 'delete' }),
	]);
	const { versionId } = await n8n.rest.get(`workflows/${workflow.id}`);
	const pinData = { Pinned: [{ json: { spam: true } }] };
	await n8n.rest.call('PATCH', `workflows/${workflow.id}`, { versionId, pinData });
	expect((await workflow.run()).error.description).toContain('unpin');
	expect(await user.subjects()).toEqual(['invoice', 'order']);
});

test('a call that n8n would turn into nothing is an error, except on an empty cell', async () => {
	const { user, node } = await account([]);
	const eml = '=Subject: Due {{ $json.sum.toFixed(2) }}\n\nText';
	const run = await n8n.run([
		code('Rows', "return ['5', '', null, 5].map((sum) => ({ json: { sum } }))"),
		node(
			'Append',
			{ operation: 'append', source: 'text', eml },
			{ onError: 'continueRegularOutput' },
		),
	]);
	expect(run.json('Append').at(-1).error).toContain('cannot call toFixed()');
	expect(await user.subjects()).toEqual(['Due', 'Due', 'Due 5.00']);
});

test('the tools of an older agent find its email, and those of a search', async () => {
	const { user, node } = await account(['invoice'], ['old', 'spam']);
	const workflow = await withAgent(
		[node('Read', {}), editFields('{ "text": "Tidy up" }'), agent({ typeVersion: 2.2 })],
		[
			node('Search', { folder: path('Junk') }),
			node('Delete', { operation: 'delete', uid: "={{ $fromAI('uid') }}" }),
			node('File', moveTo('Filed')),
		],
		[
			['Search', {}],
			['Delete', { uid: '2' }],
			['File', {}],
		],
	);
	expect((await workflow.run()).error).toBeUndefined();
	const left = await Promise.all(['INBOX', 'Junk', 'Filed'].map((folder) => user.subjects(folder)));
	expect(left).toEqual([[], ['old'], ['invoice']]);
});

test("an agent moves one email after another, but not by a UID that is its own email's too", async () => {
	const { user, node } = await account(['request'], ['a', 'b', 'c']);
	const workflow = await withAgent(
		[node('Read', {}), agent()],
		[
			node('Search', { folder: path('Junk') }),
			node('File', { ...moveTo('Filed'), uid: "={{ $fromAI('uid') }}" }),
		],
		[
			['Search', {}],
			['File', { uid: '1' }],
			['File', { uid: '3' }],
			['File', { uid: '2' }],
		],
	);
	const [{ output }] = (await workflow.run()).json('Agent');
	expect(JSON.parse(output)[1]).toContain('UID 1 of item 0 is that of an email in');
	const left = await Promise.all(['INBOX', 'Junk', 'Filed'].map((folder) => user.subjects(folder)));
	expect(left).toEqual([['request'], ['a'], ['c', 'b']]);
});

describe('behind a Code node that runs once for all items', () => {
	const all = 'const all = $input.all();';
	const mapped = "={{ $('Read').item.json.uid }}";
	async function deleteBehind(between: NodeSpec[], uid = '', subjects = ['first', 'second']) {
		const { user, node } = await account(subjects);
		const remove = node('Delete', { operation: 'delete', uid });
		const { error } = await n8n.run([node('Read', {}), ...between, remove]);
		return { advice: error?.description, left: await user.subjects() };
	}

	test.each([
		['its id', `${all} return [{ json: { id: all[1].json.id } }]`, ['first']],
		['its uid', `${all} return [{ json: { uid: all[1].json.uid } }]`, ['first']],
		['its messageId', `${all} return [{ json: { messageId: all[1].json.messageId } }]`, ['first']],
		['the item itself', `${all} return [all[1]]`, ['first']],
		['a copy of its fields', `${all} return [{ json: { ...all[1].json } }]`, ['first']],
		['pairedItem', 'return [{ json: {}, pairedItem: { item: 0 } }]', ['second']],
		[
			'pairedItem in order',
			`${all} return all.map((_, item) => ({ json: {}, pairedItem: { item } }))`,
			[],
		],
	])('%s names the email', async (_, js, left) => {
		expect(await deleteBehind([code('Code', js), editFields('{ "done": true }')])).toEqual({
			left,
		});
	});

	test.each([
		['for (const item of $input.all()) item.json.n = 1;\nreturn $input.all();', '{ "a": 1 }'],
		[`${all} return all.filter(() => true)`, '={ "a": "{{ $json.subject }}" }'],
	])('items without an id keep their pairing through %j', async (js, fields) => {
		expect(await deleteBehind([editFields(fields), code('Code', js)])).toEqual({ left: [] });
	});

	const limit: NodeSpec = { type: 'limit', parameters: {} };

	test("with one item in, what the code takes from another node's emails deletes nothing", async () => {
		const js = "return $('Read').all().slice(1).map(({ json }) => ({ json: { n: json.subject } }))";
		expect(await deleteBehind([limit, code('Code', js)])).toEqual({
			advice: expect.stringContaining("Keep 'id'"),
			left: ['first', 'second'],
		});
	});

	test('with one item in, code that follows the pairing leaves nothing to guess', async () => {
		const js = "return [{ json: { n: $('Read').item.json.subject } }]";
		expect(await deleteBehind([limit, code('Code', js)])).toEqual({ left: ['second'] });
	});

	test('one email leaves nothing to guess', async () => {
		const between = [code('Code', 'return [{ json: {} }]')];
		expect(await deleteBehind(between, '', ['only'])).toEqual({ left: [] });
	});

	test.each([
		[`${all} return [{ json: { subject: all[1].json.subject } }] // no pairedItem`, ''],
		[`${all} return all.reverse().map(({ json }) => ({ json: { id: json.subject } }))`, ''],
		[`${all} return [{ json: { subject: all[1].json.subject } }]`, mapped],
		[`${all} return [{ json: { id: all[1].json.id } }]`, mapped],
	])('%j with UID %j deletes nothing', async (js, uid) => {
		expect(await deleteBehind([code('Code', js)], uid)).toEqual({
			advice: expect.stringContaining("Keep 'id'"),
			left: ['first', 'second'],
		});
	});

	test('Get reads the guessed email, but neither Delete nor Reply takes it', async () => {
		const { user, node } = await account(['first', 'second']);
		const smtp = await startSmtpServer({ security: 'starttls' });
		cleanUps.push(() => smtp.stop());
		const run = await n8n.run([
			node('Read', {}),
			code('Code', 'return [{ json: { n: 2 } }]'),
			node('Get', { operation: 'get' }),
			node('Delete', { operation: 'delete' }, { onError: 'continueRegularOutput' }),
			{
				type: 'mailroomSend',
				after: ['Code'],
				credentials: [await n8n.createCredential('mailroomSmtpApi', smtp.credential)],
				parameters: { operation: 'reply', from: 'help@example.test', message: 'Hi' },
			},
		]);
		expect(run.json('Get')).toHaveLength(1);
		expect(run.json('Delete')[0].error).toContain('not certain which email');
		expect(run.error.message).toContain('not certain which email');
		expect([await user.subjects(), smtp.mails]).toEqual([['first', 'second'], []]);
	});
});

describe('an item that stands for nothing or for a failure', () => {
	const never = { string: [{ value1: 'a', value2: 'b' }] };
	const always = { string: [{ value1: 'a', value2: 'a' }] };
	const copy = { operation: 'copy', copyTo: path('Missing') };
	const rejects: NodeSpec = {
		type: 'filter',
		name: 'Before',
		alwaysOutputData: true,
		parameters: { conditions: never },
	};
	const throws = (onError: any): NodeSpec => ({
		type: 'stopAndError',
		name: 'Before',
		onError,
		parameters: { errorMessage: 'No' },
	});
	type Before = (node: Awaited<ReturnType<typeof account>>['node']) => NodeSpec;
	const cases: Array<[string, Before, string]> = [
		['Always Output Data', () => rejects, "'Before' gave nothing"],
		[
			'a failed Copy',
			(node) => node('Before', copy, { onError: 'continueRegularOutput' }),
			"'Before' failed",
		],
		['a node that threw', () => throws('continueRegularOutput'), "'Before' failed"],
		[
			'a node with an error output that threw',
			() => throws('continueErrorOutput'),
			"'Before' failed",
		],
	];

	test.each(cases)('behind %s, the email stays, unless an If decides', async (_, before, words) => {
		const { user, node } = await account(['invoice']);
		const start = [node('Read', {}), before(node), editFields('{ "a": 1 }', true)];
		const more = { after: ['Edit Fields'], onError: 'continueRegularOutput' as const };
		const run = await n8n.run([
			...start,
			node('Delete', { operation: 'delete', uid: "={{ $('Read').item.json.uid }}" }, more),
			node('Trash', { operation: 'moveToTrash' }, more),
			node('Move', moveTo('Done'), more),
			node('Mark', { operation: 'setFlags', addFlags: ['deleted'] }, more),
			node('Flag', { operation: 'setFlags', addFlags: ['flagged'] }, more),
		]);
		for (const name of ['Delete', 'Trash', 'Move', 'Mark'])
			expect(run.json(name)[0].error).toContain(words);
		expect(await user.messages()).toMatchObject([{ flags: ['\\Flagged'] }]);

		const decide = { type: 'if', parameters: { conditions: always } };
		await n8n.run([...start, decide, node('Move', moveTo('Unknown'))]);
		expect(await user.subjects('Unknown')).toEqual(['invoice']);
	});

	test('behind an error output, the action goes ahead', async () => {
		const { user, node } = await account(['invoice']);
		await n8n.run([
			node('Read', {}),
			node('Copy', copy, { onError: 'continueErrorOutput' }),
			node('Move', moveTo('Failed'), { after: [['Copy', 1]] }),
		]);
		expect(await user.subjects('Failed')).toEqual(['invoice']);
	});
});

test('behind Merge by SQL, 3,000 emails are deleted by their mapped UIDs', async () => {
	const { user, node } = await account(Array.from({ length: 3000 }, (_, at) => `mail ${at}`));
	const workflow = await n8n.createWorkflow([
		node('Read', { returnAll: true, options: { headersOnly: true } }),
		{
			type: 'merge',
			typeVersion: 3.1,
			parameters: {
				mode: 'combineBySql',
				query: "SELECT uid FROM input1 WHERE subject <> 'mail 7'",
			},
		},
		node('Delete', { operation: 'delete', uid: '={{ $json.uid }}' }),
	]);
	expect((await workflow.run()).error).toBeUndefined();
	expect(await user.subjects()).toEqual(['mail 7']);
}, 120_000);

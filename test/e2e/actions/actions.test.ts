import { type Dovecot, type DovecotUser, quotaSettings, startDovecot } from '../../support/dovecot';
import { providers, startImapServer } from '../../support/imapServer';
import { binary, type N8n, sharedN8n } from '../../support/n8n';
import { sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';

const DOVECOT_SETTINGS = `
	${quotaSettings('100M')}
	namespace inbox {
		inbox = yes
		mailbox "Gelöschtes" {
			special_use = \\Trash
			auto = create
		}
		mailbox "Ausgang" {
			special_use = \\Sent
			auto = create
		}
	}
`;

let n8n: N8n;
let dovecot: Dovecot;

beforeAll(async () => {
	[n8n, dovecot] = await Promise.all([sharedN8n(), startDovecot(DOVECOT_SETTINGS)]);
});
afterAll(() => Promise.all([n8n?.close(), dovecot?.close()]));

const path = (value: string) => ({ __rl: true, mode: 'path', value });
const all = { returnAll: true };

async function nodesFor(user: DovecotUser, protocol: 'imap' | 'pop3' = 'imap') {
	const type = protocol === 'imap' ? 'mailroomImapApi' : 'mailroomPop3Api';
	const credentials = [await n8n.createCredential(type, user.credential(protocol))];
	return (name: string, operation: string, parameters = {}, settings = {}) => ({
		type: 'mailroom',
		name,
		credentials,
		parameters: { authentication: protocol, operation, ...parameters },
		...settings,
	});
}

async function account(...subjects: string[]) {
	const user = dovecot.user();
	user.write(subjects.map((subject) => sampleMail(subject)));
	return { user, node: await nodesFor(user) };
}

test('an item passes through flags, copy, move, get and trash', async () => {
	const { user, node } = await account('other', 'invoice');
	await user.createFolder('Büro.請求');
	await user.createFolder('Backup');
	const run = await n8n.run([
		node('Read', 'getMany', { filters: { subject: 'voice' } }),
		node('Flag', 'setFlags', { addFlags: ['flagged', 'seen'], addKeywords: '$Paid' }),
		node('Copy', 'copy', { copyTo: path('Backup') }),
		node('Move', 'move', { moveTo: path('Büro/請求') }),
		node('Get', 'get', { options: { includeRaw: true } }),
		node('Trash', 'moveToTrash'),
	]);
	expect(run.json('Move')).toMatchObject([{ subject: 'invoice', folder: 'Büro.請求', uid: '1' }]);
	const [trashed] = run.items('Trash');
	expect(trashed.json.folder).toBe('Gelöschtes');
	expect(await n8n.download(trashed.binary!.raw)).toEqual(sampleMail('invoice'));
	const invoice = { subject: 'invoice', flags: ['$Paid', '\\Flagged', '\\Seen'] };
	expect(await user.messages('Gelöschtes')).toMatchObject([invoice]);
	expect(await user.messages('Backup')).toMatchObject([invoice]);
	expect(await user.messages()).toMatchObject([{ subject: 'other', flags: [] }]);
});

test('moving 1,000 items takes a handful of commands', async () => {
	const { user, node } = await account(...Array.from({ length: 1000 }, (_, n) => `mail ${n}`));
	await user.createFolder('Done');
	const run = await n8n.run([
		node('Read', 'getMany', all),
		node('Bulk', 'move', { moveTo: path('Done'), options: { trace: true } }),
	]);
	expect(run.json().map(({ uid, folder }) => `${folder} ${uid}`)).toEqual(
		Array.from({ length: 1000 }, (_, n) => `Done ${n + 1}`),
	);
	await waitFor(() => /\[Bulk\] C: \w+ LOGOUT/.test(n8n.log));
	const commands = [...n8n.log.matchAll(/\[Bulk\] C: \w+ ((?:UID )?\w+)/g)].map(([, name]) => name);
	expect(commands.join()).toBe('LOGIN,ID,NAMESPACE,SELECT,UID FETCH,STATUS,UID MOVE,LOGOUT');
	expect(n8n.log).not.toContain(user.password);
	expect(await user.subjects()).toEqual([]);
});

test('a gone, outdated or foreign item reaches the error output and touches nothing', async () => {
	const { user, node } = await account('first', 'second');
	const stranger = await account('first');
	const [foreign] = (await n8n.run([stranger.node('Read', 'getMany')])).json();
	const [first, second] = (await n8n.run([node('Read', 'getMany')])).json();
	user.write([sampleMail('theirs')], { flags: ['\\Deleted'] });
	const items = [
		{ uid: 99, folder: 'INBOX' },
		{ ...first, uidValidity: '7' },
		{ ...foreign, uidValidity: first.uidValidity },
		second,
	];
	const run = await n8n.run(
		[node('Delete', 'delete', {}, { onError: 'continueErrorOutput' })],
		items.map((json) => ({ json })),
	);
	expect(run.items('Delete')).toMatchObject([{ json: { deleted: true }, pairedItem: { item: 3 } }]);
	expect(run.json('Delete', 1).map(({ details }) => details.code)).toEqual([
		'EMAIL_NOT_FOUND',
		'UID_OUTDATED',
		'EMAIL_MISMATCH',
	]);
	expect(await user.subjects()).toEqual(['first', 'theirs']);
});

test("a UID expression that gives nothing does not delete the item's own email", async () => {
	const { user, node } = await account('original');
	const remove = node('Delete', 'delete', { uid: '={{ $json.duplicateUid }}' });
	const run = await n8n.run([node('Read', 'getMany'), remove]);
	expect(run.error.message).toContain(`'UID' uses the field "duplicateUid", which no item has`);
	expect(await user.subjects()).toEqual(['original']);
});

test('POP3 deletes as the last step of a workflow', async () => {
	const { user } = await account('first', 'second');
	const node = await nodesFor(user, 'pop3');
	const run = await n8n.run([node('Read', 'getMany', { limit: 1 }), node('Delete', 'delete')]);
	expect(run.json()).toMatchObject([{ subject: 'first', deleted: true }]);
	expect(await user.subjects()).toEqual(['second']);
});

test('an appended reply is found by Message-ID, and in its thread', async () => {
	const { user, node } = await account('question', 'unrelated');
	const headers = { References: '<question@example.com>', Date: '5 Mar 2026 09:00:00 +0000' };
	const answer = sampleMail('answer', { headers });
	const byId = (id: string) => ({ findBy: 'messageId', messageId: `${id}@example.com` });
	const run = await n8n.run(
		[
			node('Append', 'append', { folder: path('Sent'), options: { flags: 'Seen' } }),
			node('Get', 'get', byId('answer')),
			node('Thread', 'getThread', { ...byId('question'), folder: path('INBOX') }),
		],
		[{ json: {}, binary: { data: binary(answer, 'answer.eml') } }],
	);
	expect(run.json('Get')).toMatchObject([{ subject: 'answer', ...run.json('Append')[0] }]);
	expect(run.json('Thread')).toMatchObject([
		{ subject: 'question', folder: 'INBOX' },
		{ subject: 'answer', folder: 'Ausgang' },
	]);
	expect(await user.messages('Ausgang')).toMatchObject([{ source: answer, flags: ['\\Seen'] }]);
});

test('Retry On Fail appends nothing twice', async () => {
	const { user, node } = await account();
	const retries = { retryOnFail: true, maxTries: 3, waitBetweenTries: 1 };
	const run = await n8n.run(
		[node('Append', 'append', { source: 'text', eml: '={{ $json.eml }}' }, retries)],
		['Subject: once\n\nText', 'no email'].map((eml) => ({ json: { eml } })),
	);
	expect(run.error.context).toMatchObject({ code: 'INVALID_INPUT', itemIndex: 1 });
	expect(await user.subjects()).toEqual(['once']);
});

test('folders are created, renamed, listed, counted, picked and deleted', async () => {
	const { user, node } = await account('kept');
	const folder = (name: string, operation: string, parameters = {}) =>
		node(name, operation, { resource: 'folder', ...parameters });
	const renamed = { folder: path('Ablage/受信 & mehr') };
	const run = await n8n.run([
		folder('Create', 'create', { path: 'Entwürfe 2026' }),
		folder('Rename', 'rename', {
			folder: path('={{ $json.folder }}'),
			newPath: renamed.folder.value,
		}),
		node('Copy', 'copy', { uid: '1', folder: path('INBOX'), copyTo: renamed.folder }),
		folder('Status', 'status', renamed),
		folder('Quota', 'quota'),
		folder('List', 'getMany', { options: { includeStatus: true } }),
	]);
	const name = 'Ablage.受信 & mehr';
	expect(run.json('Status')).toMatchObject([{ folder: name, emails: 1, unread: 1 }]);
	expect(run.json('Quota')).toMatchObject([{ limitBytes: 100 * 2 ** 20, usedBytes: 1024 }]);
	expect(run.json('List')).toMatchObject([
		{ folder: 'INBOX', specialUse: 'inbox', emails: 1 },
		{ folder: 'Ausgang', specialUse: 'sent' },
		{ folder: 'Gelöschtes', specialUse: 'trash' },
		{ folder: 'Ablage', holdsEmails: false },
		{ folder: name, emails: 1, subscribed: true },
	]);
	expect(await n8n.listSearch(node('Pick', 'move'), 'searchFolders', 'abl')).toMatchObject({
		results: [{ name, value: name }],
	});

	const refused = await n8n.run([folder('Delete', 'delete', renamed)]);
	expect(refused.error.context.code).toBe('FOLDER_NOT_EMPTY');
	const deleted = await n8n.run([folder('Delete', 'delete', { ...renamed, deleteEmails: true })]);
	expect(deleted.json()).toEqual([{ folder: name, emails: 1, deleted: true }]);
	expect(await user.folders()).toEqual(['Ausgang', 'Gelöschtes', 'INBOX']);
});

test('a folder typed loosely is not created twice, and a stored Message-ID finds a moved email', async () => {
	const { user, node } = await account('ticket');
	await user.createFolder('Processed');
	const filed = await n8n.run([
		node('Read', 'getMany'),
		node('Create', 'create', { resource: 'folder', path: 'processed/2026' }),
		node('Move', 'move', { moveTo: path('PROCESSED'), options: { createFolder: true } }),
	]);
	expect(filed.json('Move')).toMatchObject([{ folder: 'Processed' }]);
	expect(await user.folders()).toEqual([
		'Ausgang',
		'Gelöschtes',
		'INBOX',
		'Processed',
		'Processed.2026',
	]);

	const later = await n8n.run([
		node('Get', 'get', { findBy: 'messageId', messageId: 'ticket@example.com' }),
		node('Copy', 'copy', { copyTo: path('Procesed') }),
	]);
	expect(later.json('Get')).toMatchObject([{ subject: 'ticket', folder: 'Processed' }]);
	expect(later.error.message).toBe(
		`There is no folder named "Procesed" for 'Copy To'. The closest is "Processed"`,
	);
});

test("Gmail's labels are set, email by email over one connection", async () => {
	const gmail = await startImapServer(providers.gmail);
	try {
		for (const subject of ['a', 'b', 'c']) gmail.addMail(sampleMail(subject));
		const credentials = [await n8n.createCredential('mailroomImapApi', gmail.credential)];
		const workflow = await n8n.createWorkflow([
			{ type: 'mailroom', name: 'Read', credentials },
			{ type: 'splitInBatches', typeVersion: 3, name: 'Loop' },
			{
				type: 'mailroom',
				name: 'Label',
				credentials,
				parameters: { operation: 'setFlags', addLabels: '=Paid/{{ $json.subject }}' },
				after: [['Loop', 1]],
			},
		]);
		await workflow.edit(({ connections }) => {
			connections.Label = { main: [[{ node: 'Loop', type: 'main', index: 0 }]] };
		});
		const run = await workflow.run();
		expect(run.json('Label').map(({ labels }) => labels)).toEqual([
			['Paid/a'],
			['Paid/b'],
			['Paid/c'],
		]);
		expect([run.runs('Label').length, gmail.connections]).toEqual([3, 1]);
	} finally {
		await gmail.close();
	}
});

import { providers } from '../../../support/imapServer';
import { act, failure, mail, path, sent, serve, without } from './setup';

const folder = (operation: string, parameters = {}) => ({
	resource: 'folder',
	operation,
	...parameters,
});

test('Get Many lists each folder once for all items', async () => {
	const server = await serve(2, providers.gmail);
	const folders = await act(server, folder('getMany', { options: { includeStatus: true } }), [
		{},
		{},
	]);
	expect(folders).toHaveLength(6);
	expect(folders[0]).toMatchObject({ folder: 'INBOX', specialUse: 'inbox', emails: 2, unread: 2 });
	expect(folders).toContainEqual(
		expect.objectContaining({ name: 'Entwürfe', parent: '[Gmail]', specialUse: 'drafts' }),
	);
	expect(folders.at(-1)).toMatchObject({ folder: '[Gmail]', holdsEmails: false, emails: null });
});

test("Create spells the path the server's way, and accepts a folder that exists", async () => {
	const server = await serve(0, { delimiter: '.', prefix: 'INBOX.' });
	const create = folder('create', { path: ' /Büro/2026/ ' });
	const created = { folder: 'INBOX.Büro.2026', created: true };
	expect(await act(server, create, [{}, {}])).toEqual([created, created]);
	expect(await act(server, create)).toEqual([{ ...created, created: false }]);
	expect(sent(server, 'CREATE')).toHaveLength(1);
	expect(server.folders.has(created.folder)).toBe(true);
});

test('Create makes no near-twin of a folder, or of the folder above', async () => {
	const folders = { Invoices: {}, Ausgang: { attributes: ['\\Sent'] }, 'Bu\u0308ro': {} };
	const server = await serve(0, { folders });
	const paths = ['invoices', 'Sent', 'Büro', 'inbox', 'INVOICES/Paid', 'invoices/paid'];
	expect(
		await act(
			server,
			folder('create', { path: '={{ $json.path }}' }),
			paths.map((path) => ({ path })),
		),
	).toEqual([
		...['Invoices', 'Ausgang', 'Bu\u0308ro', 'INBOX'].map((folder) => ({ folder, created: false })),
		{ folder: 'Invoices/Paid', created: true },
		{ folder: 'Invoices/Paid', created: false },
	]);
});

test.each([
	['Folder', { operation: 'delete', folder: path('Invocies') }],
	['Move To', { operation: 'move', moveTo: path('Invocies') }],
	['Copy To', { operation: 'copy', copyTo: path('Invocies') }],
	['Folder', { operation: 'append', folder: path('Invocies'), source: 'text', eml: mail(1) }],
	['Other Folders', { operation: 'getThread', options: { otherFolders: 'Invocies' } }],
])(
	'a missing folder is told with its field, %s, and the closest one',
	async (field, parameters) => {
		const server = await serve(0, { folders: { Orders: {}, Invoices: {} } });
		server.addMail(mail(1, 'Message-ID: <1@example.com>\r\n'));
		await expect(act(server, { uid: '1', folder: path('INBOX'), ...parameters })).rejects.toThrow(
			`There is no folder named "Invocies" for '${field}'. The closest is "Invoices"`,
		);
	},
);

test.each([
	['rename', { folder: path('Work'), newPath: 'full' }, 'FOLDER_EXISTS'],
	['rename', { folder: path('Work'), newPath: 'Full' }, 'FOLDER_EXISTS'],
	['rename', { folder: path('inbox'), newPath: 'Old' }, 'INVALID_SETTING'],
	['rename', { folder: path('Work'), newPath: ' ' }, 'INVALID_SETTING'],
	['delete', {}, 'INVALID_SETTING'],
	['delete', { folder: path('INBOX'), deleteEmails: true }, 'INVALID_SETTING'],
	['delete', { folder: path('full'), deleteEmails: true }, 'FOLDER_NOT_FOUND'],
	['delete', { folder: path('Full') }, 'FOLDER_NOT_EMPTY'],
	['delete', { folder: path('Full'), deleteEmails: 'off' }, 'FOLDER_NOT_EMPTY'],
	['delete', { folder: path('Work'), deleteEmails: true }, 'FOLDER_NOT_EMPTY'],
	['status', { folder: path('Missing') }, 'FOLDER_NOT_FOUND'],
	['quota', {}, 'NOT_SUPPORTED'],
])('%s refuses %j', async (operation, parameters, code) => {
	const server = await serve(0, {
		...without('QUOTA'),
		folders: { Work: {}, 'Work/A': {}, Full: {} },
	});
	server.addMail(mail(1), { folder: 'Full' });
	await expect(act(server, folder(operation, parameters))).rejects.toMatchObject(failure(code));
	expect([...server.folders.keys()]).toEqual(['INBOX', 'Work', 'Work/A', 'Full']);
});

test('Rename, Get Status, Get Quota and Delete', async () => {
	const server = await serve(0, { folders: { Work: {} } });
	server.addMail(mail(1), { folder: 'Work', flags: ['\\Seen'] });
	const renamed = { folder: path('仕事') };
	expect(await act(server, folder('rename', { folder: path('Work'), newPath: '仕事' }))).toEqual([
		{ folder: '仕事', previousFolder: 'Work' },
	]);
	expect(await act(server, folder('status', renamed))).toMatchObject([
		{ folder: '仕事', emails: 1, unread: 0, uidNext: '2' },
	]);
	expect(await act(server, folder('quota'))).toMatchObject([
		{ usedBytes: 1024, limitBytes: 2 ** 30, usedPercent: 0, limitEmails: null },
	]);
	expect(await act(server, folder('delete', { ...renamed, deleteEmails: true }))).toEqual([
		{ folder: '仕事', emails: 1, deleted: true },
	]);
	expect([...server.folders.keys()]).toEqual(['INBOX']);
});

test('spaces around a slash are no part of a name', async () => {
	const server = await serve(0);
	const create = folder('create', { path: 'P / 2027' });
	expect(await act(server, create)).toEqual([{ folder: 'P/2027', created: true }]);
	expect(await act(server, create)).toEqual([{ folder: 'P/2027', created: false }]);
});

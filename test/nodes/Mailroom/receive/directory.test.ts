import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';

import { sampleMail, type SampleFile } from '../../../support/sampleMail';
import { failsWith, parser } from './setup';

let root: string, filesFolder: string, outside: string, directory: string;

beforeEach(() => {
	root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'mailroom-files-')));
	[filesFolder, outside] = [join(root, 'allowed'), join(root, 'outside')];
	directory = join(filesFolder, 'mail', 'in');
	for (const folder of [filesFolder, outside]) fs.mkdirSync(folder);
});
afterEach(() => fs.rmSync(root, { recursive: true }));

const csv = (content: string) => ({ name: 'a.csv', content });
const mail = (files: SampleFile[], id: string | null = '<id>') =>
	sampleMail('a', { files, headers: { 'Message-ID': id } });

function save(mails: Buffer[], options = {}, helpers = {}) {
	const parameters = { options: { attachments: 'directory', directory, ...options } };
	return parser(mails, parameters, { filesFolder, helpers }).run();
}

/** Every file under the test's root, by its path from the directory. */
function stored() {
	const entries = fs.readdirSync(root, { recursive: true, withFileTypes: true });
	const paths = entries.filter((e) => e.isFile()).map((e) => join(e.parentPath, e.name));
	return Object.fromEntries(paths.map((p) => [relative(directory, p), fs.readFileSync(p, 'utf8')]));
}

test('numbers a clash, and adds nothing when the mail comes again', async () => {
	const clashing = mail([csv('1'), csv('2'), csv('1')]);
	const items = [...(await save([clashing, clashing])), ...(await save([clashing]))];
	expect(stored()).toEqual({ '_id_/a.csv': '1', '_id_/a_1.csv': '2', '_id_/a_2.csv': '1' });
	const paths = ['a.csv', 'a_1.csv', 'a_2.csv'].map((name) => join(directory, '_id_', name));
	expect(items.map(({ json }) => json.attachments)).toEqual(Array(3).fill(paths.join(', ')));
	expect(items[0].binary).toBeUndefined();
});

test('different mails that share a Message-ID each keep their file', async () => {
	const contents = [...'0123456789'];
	const items = await save(contents.map((content) => mail([csv(content)])));
	const read = items.map(({ json }) => fs.readFileSync(json.attachments as string, 'utf8'));
	expect(read).toEqual(contents);
});

test('overwrites when told to', async () => {
	await save([mail([csv('longer')])]);
	await save([mail([csv('new')])], { onNameClash: 'overwrite' });
	expect(stored()).toEqual({ '_id_/a.csv': 'new' });
});

test('mails without an ID get a lasting folder each', async () => {
	const mails = [mail([csv('1')], null), mail([csv('2')], null)];
	await save(mails);
	await save(mails);
	const path = expect.stringMatching(/^no-id-\w+\/a\.csv$/);
	expect(Object.keys(stored())).toEqual([path, path]);
});

test('no name or ID leaves the directory, however long', async () => {
	const names = ['../../../outside/x', '..', 'a\tb:c?.txt', `${'長'.repeat(300)}.pdf`];
	const files = names.map((name) => ({ name, content: name }));
	await save([mail(files, '<../../../outside>'), mail(files, `<${'x'.repeat(900)}@example.com>`)]);
	const paths = Object.keys(stored());
	expect(paths).toHaveLength(8);
	expect(paths.filter((path) => !/^_[^/]+\/[^/]+$/.test(path))).toEqual([]);
});

test.each([
	['the directory', () => directory],
	["the mail's folder", () => join(directory, '_id_')],
])('refuses %s if it is a link to the outside', async (_name, link) => {
	fs.mkdirSync(join(link(), '..'), { recursive: true });
	fs.symlinkSync(outside, link());
	await expect(save([mail([csv('1')])])).rejects.toMatchObject(failsWith('PATH_BLOCKED'));
	expect(fs.readdirSync(outside)).toEqual([]);
});

test('never writes through a link in the place of the file', async () => {
	fs.mkdirSync(join(directory, '_id_'), { recursive: true });
	fs.symlinkSync(join(outside, 'target'), join(directory, '_id_', 'a.csv'));
	const overwriting = save([mail([csv('1')])], { onNameClash: 'overwrite' });
	await expect(overwriting).rejects.toMatchObject(failsWith('PATH_BLOCKED'));
	await save([mail([csv('1')])]);
	expect(stored()).toEqual({ '_id_/a_1.csv': '1' });
});

test('creates nothing for a directory that n8n bars', async () => {
	const run = save([mail([csv('1')])], { directory: join(outside, 'a', 'b') });
	await expect(run).rejects.toMatchObject(failsWith('PATH_BLOCKED'));
	expect(fs.readdirSync(outside)).toEqual([]);
});

test('a full disk is an error, and leaves no stump', async () => {
	async function writeContentToFile(path: string) {
		fs.writeFileSync(path, 'part');
		throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
	}
	const run = save([mail([csv('whole file')])], {}, { writeContentToFile });
	await expect(run).rejects.toMatchObject(failsWith('FILE_NOT_SAVED'));
	expect(stored()).toEqual({});
});

describe('File Path', () => {
	const invoice = (headers = {}) => sampleMail('Re: 1/2', { files: [csv('1')], headers });

	test.each([
		['{domain}/{year}-{month}/{fileName}', 'example.com/2026-03/a.csv'],
		['/{ Sender Name }\\{DATE} {subject}/', 'Billing/2026-03-04 Re_ 1_2/a.csv'],
		['in/{sender}', 'in/billing@example.com/a.csv'],
		['{day}_{name}.{extension}', '04_a.csv'],
		['{name}_{day}', 'a_04.csv'],
		['{name} {day}.txt', 'a 04.txt'],
		['{messageId}.csv', '_Re12@example.com_.csv'],
	])('%s gives %s', async (filePath, path) => {
		await save([invoice()], { filePath });
		expect(stored()).toEqual({ [path]: '1' });
	});

	test('a file without an extension gets none', async () => {
		await save([mail([{ name: 'README', content: '1' }])], { filePath: 'in/{name}.{extension}' });
		expect(stored()).toEqual({ 'in/README': '1' });
	});

	test('what a sender wrote stays one segment', async () => {
		const mails = ['..', '../../x', '{domain}'].map((Subject) =>
			invoice({ Subject, From: null, Date: null }),
		);
		await save(mails, { filePath: '{subject}/{domain}-{year}' });
		expect(Object.keys(stored()).sort()).toEqual(
			['.._.._x', '._', '{domain}'].map((name) => `${name}/unknown-unknown/a.csv`),
		);
	});

	test("an unpacked file goes by its own email's sender, and dates by the workflow's time zone", async () => {
		const content = invoice({ From: 'a@ACME.example', Date: '31 Dec 2026 20:00 +0000' });
		const forward = mail([{ name: 'in.eml', type: 'message/rfc822', content }, csv('2')]);
		const options = {
			attachments: 'directory',
			directory,
			filePath: '{domain}/{year}',
			unpackAttachedEmails: true,
		};
		await parser([forward], { options }, { filesFolder, timezone: 'Asia/Tokyo' }).run();
		expect(stored()).toEqual({ 'acme.example/2027/a.csv': '1', 'example.com/2026/a.csv': '2' });
	});

	test('no link is followed at any level', async () => {
		fs.mkdirSync(directory, { recursive: true });
		fs.symlinkSync(outside, join(directory, 'example.com'));
		await expect(save([invoice()], { filePath: '{domain}/{year}' })).rejects.toMatchObject(
			failsWith('PATH_BLOCKED'),
		);
		expect(fs.readdirSync(outside)).toEqual([]);
	});

	test.each(['{domian}', '../{fileName}', '~/{fileName}', '{{year}}', '{year'])(
		'%s is refused',
		async (filePath) => {
			await expect(save([invoice()], { filePath })).rejects.toMatchObject(
				failsWith('INVALID_SETTING'),
			);
		},
	);
});

test('Include Original saves the email too, once, and never over an attachment', async () => {
	const email = mail([csv('1')]);
	const options = { includeRaw: true, filePath: '{domain}/{date}.csv', onNameClash: 'overwrite' };
	await save([email], options);
	const [{ binary }] = await save([email], options);
	const { directory: folder, fileName } = binary!.raw;
	expect(fs.readdirSync(folder!).sort()).toEqual(['2026-03-04.csv', fileName]);
	expect(fs.readFileSync(join(folder!, fileName!))).toEqual(email);
});

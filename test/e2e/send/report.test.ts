import { execFile } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { simpleParser } from 'mailparser';

import { tableIn } from '../../support/htmlTable';
import { startImapServer } from '../../support/imapServer';
import { binary, type NodeSpec } from '../../support/n8n';
import { LOOPBACK_ONLY } from '../../support/n8n/environment';
import { temporaryFolder } from '../../support/services/cleanUp';
import { useN8n } from './setup';

const lab = useN8n({ env: { NODE_OPTIONS: `${LOOPBACK_ONLY} --max-old-space-size=512` } });
const REPORT = { operation: 'sendReport', to: 'boss@example.test', subject: 'Report' };
const itemsOf = (rows: object[]) => rows.map((json) => ({ json }));
const code = (jsCode: string): NodeSpec => ({
	type: 'code',
	typeVersion: 2,
	parameters: { jsCode },
});

/** The sheet as LibreOffice saves it again: text in quotes, and numbers and dates as it shows them. */
async function inLibreOffice({ filename, content }: { filename?: string; content: Buffer }) {
	const folder = await temporaryFolder('sheet');
	await writeFile(join(folder, filename!), content);
	await promisify(execFile)(
		'soffice',
		[
			`-env:UserInstallation=file://${folder}/profile`,
			'--headless',
			// Commas, UTF-8, and a quoted field is text.
			...(filename!.endsWith('.csv') ? ['--infilter=CSV:44,34,76,1,,1033,true'] : []),
			...['--convert-to', 'csv:Text - txt - csv (StarCalc):124,34,76,1,,1033,true,true,true'],
			...['--outdir', 'out', filename!],
		],
		{ cwd: folder, env: { ...process.env, LC_ALL: 'C.UTF-8' } },
	);
	return await readFile(join(folder, 'out/report.csv'), 'utf8');
}

test('LibreOffice reads the same values from the .xlsx and the CSV', async () => {
	const { server, send } = await lab.smtp();
	const items = itemsOf([
		{ name: 'Müller & <Söhne>', code: '007', amount: -5.5, note: '=1+1' },
		{ name: '株式会社 "A", B', code: '12345678901234567890', amount: 123456789012, note: '@a' },
		{ name: 'Two\nlines', code: 'constructor', amount: '0.25', note: '+49 30' },
		{ name: ' _x0041_ ', code: null, amount: 0, note: '-x' },
	]);
	for (const attachAs of ['xlsx', 'csv']) {
		await lab.n8n.run([send({ ...REPORT, options: { attachAs } })], items);
		const [file] = (await simpleParser(server.mails.at(-1)!.raw)).attachments;
		const mark = attachAs === 'csv' ? "'" : '';
		expect(await inLibreOffice(file)).toBe(
			[
				'"Name"|"Code"|"Amount"|"Note"',
				`"Müller & <Söhne>"|"007"|-5.5|"${mark}=1+1"`,
				`"株式会社 ""A"", B"|"12345678901234567890"|123456789012|"${mark}@a"`,
				`"Two\nlines"|"constructor"|0.25|"${mark}+49 30"`,
				`" _x0041_ "||0|"${mark}-x"\n`,
			].join('\n'),
		);
	}
});

const MANAGED = itemsOf([
	{ manager: 'a@example.test', team: '{table}', hours: 0.1 },
	{ manager: 'b@example.test', team: 'South', hours: 4 },
	{ manager: 'A@example.test', team: 'North', hours: 0.2 },
]);
const EACH = {
	...REPORT,
	to: '={{ $json.manager }}',
	subject: '={{ $json.team.trim() }}: {count}',
	message: '=For {{ $json.team }}\n{table}\nBye',
	columns: 'team, hours',
};

test('a dry run and a test recipient show each report, paired with its rows', async () => {
	const { server, send } = await lab.smtp();
	const dry = await lab.n8n.run(
		[send({ ...EACH, options: { dryRun: true, totals: 'hours' } })],
		MANAGED,
	);
	expect(dry.items()[0].pairedItem).toEqual([{ item: 0 }, { item: 2 }]);
	expect(dry.json()[0]).toMatchObject({ rows: 2, preview: { subject: '{table}: 2' } });
	expect(dry.json()[0].preview.message).toMatch(
		/^For \{table\}\n\nTeam +Hours\n[^]*Total +0\.3\n\nBye/,
	);
	expect(server.mails).toEqual([]);

	await lab.n8n.run([send({ ...EACH, options: { testRecipient: 'me@example.test' } })], MANAGED);
	expect(server.mails.map(({ to }) => to)).toEqual([['me@example.test'], ['me@example.test']]);
});

test('Save To keeps a copy of each report', async () => {
	const { send, credential } = await lab.smtp();
	const imap = await startImapServer({ folders: { Sent: {} } });
	try {
		const credentials = [
			credential,
			await lab.n8n.createCredential('mailroomImapApi', imap.credential),
		];
		await lab.n8n.run([send({ ...EACH, saveTo: 'sent' }, { credentials })], MANAGED);
		expect(imap.folder('Sent').mails).toHaveLength(2);
	} finally {
		await imap.close();
	}
});

test('Retry On Fail sends only the report that did not go', async () => {
	const { server, send } = await lab.smtp();
	let refusals = 0;
	server.script.onRecipient = (to) =>
		to.startsWith('b') && refusals++ === 0 ? '550 5.1.1 No such user' : undefined;
	const retry = { retryOnFail: true, waitBetweenTries: 1 };
	const run = await lab.n8n.run([send({ ...EACH, options: { connections: 1 } }, retry)], MANAGED);
	expect(run.json()).toMatchObject([
		{ status: 'sent', rows: 2 },
		{ status: 'sent', rows: 1 },
	]);
	expect(server.mails.map(({ to }) => to)).toEqual([['a@example.test'], ['b@example.test']]);
});

test('the stored files of all items are attached, each once', async () => {
	const { server, send } = await lab.smtp();
	const items = itemsOf(['one', 'two', 'one'].map((text) => ({ text })));
	const toFile = {
		type: 'convertToFile',
		typeVersion: 1.1,
		parameters: { operation: 'toText', sourceProperty: 'text' },
	};
	await lab.n8n.run([toFile, send({ ...REPORT, attachments: '={{ $binary }}' })], items);
	const { attachments } = await simpleParser(server.mails[0].raw);
	expect(attachments.map(({ content }) => String(content))).toEqual(['one', 'two']);
});

test('a forward keeps an image whose cid: is percent-encoded, and a data: image goes inline', async () => {
	const { server, send } = await lab.smtp();
	const data = binary(
		await readFile(join(__dirname, '../../mail/compose/forward-percent-cid.eml')),
		'a.eml',
	);
	const parse = { type: 'mailroom', parameters: { operation: 'parse' } };
	const message = '<img src="data:image/gif;base64,R0lGODlh">';
	const forward = send({ operation: 'forward', to: REPORT.to, contentType: 'text/html', message });
	await lab.n8n.run([parse, forward], [{ json: {}, binary: { data } }]);
	const { html, attachments } = await simpleParser(server.mails[0].raw, { keepCidLinks: true });
	expect(attachments.map(({ contentType }) => contentType)).toEqual(['image/png', 'image/gif']);
	for (const { cid } of attachments) expect(html).toContain(`src="cid:${cid}"`);
});

describe('on a heap of 512 MB', () => {
	/** Rows of distinct texts. A Code node makes them, as pinned data is limited. */
	const generated = (rows: number, columns: number, length: number): NodeSpec[] => [
		code(`return Array.from({ length: ${rows} }, (_, row) => ({ json: Object.fromEntries(
			Array.from({ length: ${columns} }, (_, at) => ['c' + at, (row + 'é' + at).padEnd(${length}, 'x')])) }))`),
	];

	test.each([
		[100_000, 5, 10],
		[2500, 200, 39],
	])('a report of %i rows and %i columns goes', async (rows, columns, length) => {
		const { server, send } = await lab.smtp();
		const run = await lab.n8n.run([...generated(rows, columns, length), send(REPORT)]);
		expect(run.json()).toMatchObject([{ status: 'sent', rows }]);
		expect((await simpleParser(server.mails[0].raw)).text).toContain(`report.xlsx has all ${rows}`);
	});

	test('a larger one is refused', async () => {
		const { send } = await lab.smtp();
		const run = await lab.n8n.run([...generated(2501, 200, 8), send(REPORT)]);
		expect(run.error.message).toContain('more than 500,000 cells');
	});

	test('Markdown that would multiply is refused, and a large table goes', async () => {
		const { server, send } = await lab.smtp();
		const table = (columns: number, row: string, rows: number) =>
			`${'|a'.repeat(columns)}|\n${'|-'.repeat(columns)}|\n${`${row}\n`.repeat(rows)}`;
		const messages = [
			table(900, 'x', 1800),
			table(10, '|1'.repeat(10), 40_000),
			'`a` '.repeat(250_000),
			table(10, '|1'.repeat(10), 4000),
		];
		const node = send({
			to: REPORT.to,
			message: '={{ $json.message }}',
			contentType: 'markdown',
			options: { skipUnsendable: true },
		});
		const run = await lab.n8n.run([node], itemsOf(messages.map((message) => ({ message }))));
		expect(run.json().map(({ status }) => status)).toEqual([
			'skipped',
			'skipped',
			'skipped',
			'sent',
		]);
		expect(tableIn((await simpleParser(server.mails[0].raw)).html as string)).toHaveLength(4001);
	});
});

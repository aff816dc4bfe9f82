import { readdirSync } from 'node:fs';
import { join } from 'node:path';

import { pdf, PDF_SCAN, pdfText } from '../../support/documents';
import { sampleMail } from '../../support/sampleMail';
import { dovecot, n8n, nodesFor, userWith } from '../receive/setup';

const ALL = { operation: 'getMany', returnAll: true };

test('a copy between accounts keeps flags and dates, and can be run twice', async () => {
	const [source, target] = [dovecot.user(), dovecot.user()];
	const flags = [['\\Seen', '$Paid'], ['\\Deleted', '\\Flagged'], []];
	const dateOf = (n: number) => new Date(Date.UTC(2026, 2, n + 1));
	await source.imap(async (client) => {
		for (const [n, some] of flags.entries()) {
			const headers = n === 2 ? { 'Message-ID': null } : undefined;
			await client.append('INBOX', sampleMail(`m${n}`, { headers }), some, dateOf(n));
		}
	});
	const from = await nodesFor('imap', source.credential('imap'));
	const to = await nodesFor('imap', target.credential('imap'));
	const workflow = await n8n.createWorkflow([
		from({ ...ALL, options: { includeRaw: true } }, { name: 'Get' }),
		{
			type: 'code',
			typeVersion: 2,
			parameters: { jsCode: 'return $input.all().map(({ binary }) => ({ json: {}, binary }))' },
		},
		to({ operation: 'append', options: { skipExisting: true } }, { name: 'Append' }),
	]);
	const existed = async () => (await workflow.run()).json('Append').map((json) => json.existed);
	expect(await existed()).toEqual([false, false, false]);
	expect(await existed()).toEqual([true, true, true]);
	const copies = (await n8n.run([to({ ...ALL, output: 'full' })])).json();
	expect(
		copies.map((json) => json.flags.filter((flag: string) => flag !== '\\Recent').sort()),
	).toEqual([['$Paid', '\\Seen'], ['\\Flagged'], []]);
	expect(copies.map(({ receivedDate }) => receivedDate)).toEqual(
		[0, 1, 2].map((n) => dateOf(n).toISOString()),
	);
});

test('originals with one subject each get a file, however often they are saved', async () => {
	const node = await nodesFor(
		'imap',
		userWith(Array(30).fill(sampleMail('Same'))).credential('imap'),
	);
	const directory = join(n8n.filesFolder, 'originals');
	const options = { includeRaw: true, attachments: 'directory', directory, filePath: '{year}/' };
	const workflow = await n8n.createWorkflow([node({ ...ALL, options })]);
	await workflow.run();
	await workflow.run();
	expect(readdirSync(join(directory, '2026'))).toHaveLength(30);
});

test("the guide's If node sends a scan to the branch for a vision model", async () => {
	const files = [
		{ name: 'text.pdf', content: pdf([pdfText('Total 5')]) },
		{ name: 'scan.pdf', content: pdf([PDF_SCAN]) },
	];
	const node = await nodesFor('pop3', userWith([sampleMail('a', { files })]).credential('pop3'));
	const condition = {
		leftValue: "={{ $json.unreadAttachments.some(file => file.reason === 'scan') }}",
		operator: { type: 'boolean', operation: 'true', singleValue: true },
	};
	const run = await n8n.run([
		node({ ...ALL, options: { readAttachments: true, itemPerAttachment: true } }),
		{
			type: 'if',
			typeVersion: 2.2,
			parameters: { conditions: { conditions: [condition], combinator: 'and' } },
		},
	]);
	expect(run.items('if').map(({ binary }) => binary!.attachment_0.fileName)).toEqual(['scan.pdf']);
});

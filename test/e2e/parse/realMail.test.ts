import { createHash, randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { readExpectations } from '../../conformance/compare';
import { base64Part, bytesOf, multipart, part } from '../../mail/parse/samples';
import { type Dovecot, startDovecot } from '../../support/dovecot';
import { binary, type N8n, sharedN8n } from '../../support/n8n';

let n8n: N8n;
let dovecot: Dovecot;
beforeAll(async () => {
	[n8n, dovecot] = await Promise.all([sharedN8n(), startDovecot()]);
});
afterAll(() => Promise.all([n8n?.close(), dovecot?.close()]));

test('Parse reads every case, each with its own options', async () => {
	const folder = join(__dirname, '../../mail/parse/cases');
	// An mbox gives several items.
	const cases = readExpectations(folder).filter(([file]) => !file.endsWith('.mbox'));
	const options = {
		encoding: '={{ $json.encoding }}',
		preferMessageEncoding: '={{ $json.preferMessageEncoding }}',
	};
	const run = await n8n.run(
		[{ type: 'mailroom', parameters: { operation: 'parse', output: 'full', options } }],
		cases.map(([file, expected]) => ({
			json: { encoding: 'auto', preferMessageEncoding: true, ...expected.options },
			binary: { data: binary(readFileSync(join(folder, file)), file) },
		})),
	);
	const items = run.json();
	expect(items).toMatchObject(
		cases.map(([, { subject, date, textIncludes = [''], attachments, bounce }]) => ({
			...(subject !== undefined && { subject }),
			...(date !== undefined && { sentDate: date }),
			text: expect.stringContaining(textIncludes[0]),
			...(bounce
				? { files: [{ fileName: 'delivery-status.txt' }] }
				: attachments && { files: attachments }),
			bounce: bounce ? { recipients: bounce } : null,
			unreadable: '',
		})),
	);
	expect(items.map(({ files }) => files.length)).toEqual(
		cases.map(([, { bounce, attachments, fileNames }]) =>
			bounce ? 1 : ((attachments ?? fileNames)?.length ?? 0),
		),
	);
});

test('a 25 MB mail arrives whole, and one past a limit is flagged without stopping the rest', async () => {
	const content = randomBytes(18_000_000);
	const lines = content.toString('base64').replace(/.{76}/g, '$&\n');
	const file = part('application/pdf; name=scan.pdf', lines, 'Content-Transfer-Encoding: base64');
	const user = dovecot.user();
	user.write(
		[
			`Subject: Large\n${multipart('mixed', part('text/plain', 'Text'), file)}`,
			`Subject: Many\n${multipart('mixed', ...Array(5001).fill(base64Part('image/png', 'x')))}`,
			`Subject: Re: Deep\n${part('text/html', `${'<div>\n'.repeat(20_000)}Yes.<p>On 3/3/26, Ann wrote:<blockquote>Well?`)}`,
		].map(bytesOf),
	);
	const credential = await n8n.createCredential('mailroomImapApi', user.credential('imap'));
	const run = await n8n.run([
		{ type: 'mailroom', credentials: [credential], parameters: { output: 'full' } },
	]);

	expect(run.json()).toMatchObject([
		{ subject: 'Large', files: [{ sha256: createHash('sha256').update(content).digest('hex') }] },
		{ subject: 'Many', unreadable: 'The email has more than 5000 parts' },
		{ subject: 'Re: Deep', newText: 'Yes.' },
	]);
	expect((await n8n.download(run.items()[0].binary!.attachment_0)).equals(content)).toBe(true);
});

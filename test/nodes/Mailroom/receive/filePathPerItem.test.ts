import { mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { sampleMail } from '../../../support/sampleMail';
import { mailroom, serverWith } from './setup';

const directory = realpathSync(mkdtempSync(join(tmpdir(), 'mailroom-files-')));
afterAll(() => rmSync(directory, { recursive: true }));

test('each input item of Get Many has its own File Path', async () => {
	const server = await serverWith([sampleMail('a', { files: [{ name: 'x.csv', content: '1' }] })]);
	const options = { attachments: 'directory', directory, filePath: '={{ $json.to }}-{fileName}' };
	const items = [{ json: { to: 'a' } }, { json: { to: 'b' } }];
	await mailroom(server, { options }, { items, filesFolder: directory }).run();
	expect(readdirSync(directory).sort()).toEqual(['a-x.csv', 'b-x.csv']);
});

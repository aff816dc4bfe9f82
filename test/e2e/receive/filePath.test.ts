import { mkdtempSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

import { sampleMail } from '../../support/sampleMail';
import { n8n, nodesFor, userWith } from './setup';

test('each input item of Get Many has its own File Path', async () => {
	const user = userWith([sampleMail('a', { files: [{ name: 'x.csv', content: '1' }] })]);
	const node = await nodesFor('imap', user.credential('imap'));
	const directory = mkdtempSync(join(n8n.filesFolder, 'perItem-'));
	const options = { attachments: 'directory', directory, filePath: '={{ $json.to }}-{fileName}' };
	const items = ['a', 'b', 'c'].map((to) => ({ json: { to } }));

	const run = await n8n.run([node({ options })], items);

	expect(run.error).toBeUndefined();
	expect(readdirSync(directory).sort()).toEqual(['a-x.csv', 'b-x.csv', 'c-x.csv']);
});

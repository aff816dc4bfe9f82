import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { readExpectations } from '../../conformance/compare';
import { bytesOf, multipart, part } from '../../mail/parse/samples';
import { binary } from '../../support/n8n';
import { sampleMail } from '../../support/sampleMail';
import { n8n, nodesFor, subjects, userWith } from '../receive/setup';

const parse = (files: Array<Buffer | string>, parameters = {}) =>
	n8n.run(
		[{ type: 'mailroom', parameters: { operation: 'parse', ...parameters } }],
		files.map((file) => ({ json: {}, binary: { data: binary(file, 'mail') } })),
	);

test('Parse gives each case its new text, and each .msg and mbox its people and words', async () => {
	const folder = join(__dirname, '../../mail/parse/cases');
	const cases = readExpectations(folder).filter(
		([file, { newText }]) => newText || !file.endsWith('.eml'),
	);
	const run = await parse(
		cases.map(([file]) => readFileSync(join(folder, file))),
		{ output: 'full' },
	);
	const flat = (text: string) => text.replace(/\s+/g, ' ').trim();
	const addresses = (parties: any[]) => parties.map(({ address }) => address);
	const given = cases.map((_, index) => {
		const json: any = run.items().find(({ pairedItem }: any) => pairedItem.item === index)!.json;
		const [from, to] = [json.addresses.from, json.addresses.to].map(addresses);
		return { text: flat(json.text), newText: flat(json.newText), from, to };
	});
	expect(given).toMatchObject(
		cases.map(([, { text, newText, from, to }]) =>
			JSON.parse(JSON.stringify({ text, newText: newText && flat(newText), from, to })),
		),
	);
});

test('an agent gets the words of a newsletter and the account below a name', async () => {
	const link = `<a href="https://click.example.com/${'x'.repeat(300)}"><img src=a></a>`;
	const html = `<div style="display:none">${'&#847;&zwnj;&nbsp;'.repeat(99)}</div>${link.repeat(20)}
		<table><tr><td>Hat<br>Scarf<td><s>$29</s> $19<sup>99</sup><br>$5</table>`;
	const newsletter = multipart(
		'alternative',
		part('text/plain', 'View in your browser'),
		part('text/html', html),
	);
	const signed = 'Please pay.\n\nRegards,\nBo Lee\nIBAN DE89 3704 0044 0532 0130 00';
	const files = [bytesOf(newsletter), `From: Bo Lee <bo@example.com>\n\n${signed}`];

	expect((await parse(files, { output: 'compact' })).json()).toMatchObject([
		{ message: 'Hat\t~~$29~~ $19^99\nScarf\t$5' },
		{ message: signed },
	]);
	const [{ message }] = (await parse(files, { options: { bodyType: 'markdown' } })).json();
	expect(message).toBe('| Hat | ~~$29~~ $19^99 |\n| --- | --- |\n| Scarf | $5 |');
});

test('the filters know a reaction, and a failure below the topmost header', async () => {
	const checked = (result: string) =>
		Buffer.concat([
			bytesOf(
				`Received: from a by mx.test with ESMTP; 4 Jan 2027 10:00 +0000\nAuthentication-Results: mx.test; arc=none\nAuthentication-Results: mx.test; dmarc=${result}\n`,
			),
			sampleMail(result),
		]);
	const reaction = sampleMail('like', {
		headers: { 'In-Reply-To': '<1@example.com>' },
		text: '[like] Ann reacted to your message:',
	});
	const user = userWith([checked('fail'), checked('pass'), reaction]);
	const node = await nodesFor('imap', { ...user.credential('imap'), trustedChecker: 'mx.test' });
	const found = async (filters: object) => subjects(await n8n.run([node({ filters })])).sort();
	expect(await found({ senderCheck: 'notFailed' })).toEqual(['like', 'pass']);
	expect(await found({ senderCheck: 'passed' })).toEqual([]);
	expect(await found({ kind: ['reaction'] })).toEqual(['like']);
});

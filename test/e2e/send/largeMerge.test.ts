import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { rows, useN8n } from './setup';

const lab = useN8n();

test('2,000 items through a faulty server: one copy each, or an item that says why not', async () => {
	const tried = new Set<string>();
	const row = (address: string) => parseInt(address.slice(1));
	const once = (fault: string, address: string, every: number) =>
		row(address) % every === every - 1 && tried.size < tried.add(fault + address).size;
	const { server, send } = await lab.smtp({
		onConnect: ({ open }) => (open > 2 ? '421 4.7.0 Too many connections' : ''),
		onRecipient(to) {
			if (row(to) % 500 === 7) return '550 5.1.1 Unknown';
			if (once('busy', to, 37)) return '451 4.3.0 Busy';
			return once('drop', to, 211) ? 'drop' : '';
		},
		onMail({ to: [to] }) {
			if (once('later', to, 101)) return '452 4.3.1 Later';
			if (once('rate', to, 1999)) return '454 Throttling failure: Maximum sending rate exceeded.';
			return once('lost', to, 409) ? 'drop' : '';
		},
	});
	const items = rows(...Array.from({ length: 2000 }, (_, n) => `r${n}`)).map(({ json }) => {
		writeFileSync(join(lab.n8n.filesFolder, `${json.subject}.pdf`), `Invoice for ${json.to}`);
		return { json: { ...json, attachments: `${json.subject}.pdf` } };
	});
	const options = {
		attachmentDirectory: lab.n8n.filesFolder,
		skipUnsendable: true,
		idempotencyKey: '={{ $json.to }}',
	};

	const results = (await lab.n8n.run([send({ options })], items)).json();

	const copies = new Map(server.mails.map(({ to, raw }) => [to[0], String(raw)]));
	expect(copies.size).toBe(server.mails.length);
	const expected = items.map((_, n) =>
		n % 500 === 7 ? 'skipped' : n % 409 === 408 ? 'unknown' : 'sent',
	);
	expect(results.map(({ status }) => status)).toEqual(expected);
	const isRight = ({ status, to, messageId, rejected }: any) =>
		status === 'skipped'
			? !copies.has(to) && rejected[0].code === 550
			: [messageId, btoa(`Invoice for ${to}`)].every((text) => copies.get(to)?.includes(text));
	expect(results.filter((result) => !isRight(result))).toEqual([]);
});

import { simpleParser } from 'mailparser';

import { binary } from '../../support/n8n';
import { sampleMail } from '../../support/sampleMail';
import { addresses, FROM, rows, useN8n } from './setup';

const lab = useN8n();
const parse = { type: 'mailroom', parameters: { operation: 'parse' } };
const emlItem = (headers: Record<string, string>) => ({
	json: {},
	binary: { data: binary(sampleMail('Order', { headers }), 'order.eml') },
});

test('an invitation, priority, a bounce address, receipts and unsubscribe reach the server', async () => {
	const { server, send } = await lab.smtp({ server: { hideDSN: false } });
	const options = {
		calendar: 'BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nEND:VEVENT\nEND:VCALENDAR',
		priority: 'high',
		bounceAddress: 'bounces@example.test',
		deliveryReceipt: true,
		readReceipt: true,
		unsubscribeUrl: 'https://example.test/leave',
	};

	const run = await lab.n8n.run([send({ options })], rows('a'));

	expect(run.json()).toMatchObject([{ status: 'sent' }]);
	const [{ from, raw, parameters }] = server.mails;
	expect(from).toBe('bounces@example.test');
	expect(JSON.stringify(parameters)).toMatch(/NOTIFY.*SUCCESS/);
	expect(String(raw)).toMatch(/^Content-Type: text\/calendar;[^]*method="?REQUEST/im);
	expect(String(raw)).toMatch(/^X-Priority: 1/m);
	expect(String(raw)).toMatch(/^Disposition-Notification-To: .*shop@example\.test/m);
	expect(String(raw)).toContain('List-Unsubscribe: <https://example.test/leave>');
	expect(String(raw)).toContain('List-Unsubscribe-Post: List-Unsubscribe=One-Click');
});

test('a server without DSN is named in the item', async () => {
	const { send } = await lab.smtp({ server: { hideDSN: true } });
	const run = await lab.n8n.run([send({ options: { deliveryReceipt: true } })], rows('a'));
	expect(run.json()).toMatchObject([{ status: 'sent', warnings: [expect.stringMatching(/DSN/)] }]);
});

test('international addresses and EUC-KR arrive whole', async () => {
	const { server, send } = await lab.smtp();
	const json = { to: 'büro@bücher.example', subject: '청구서', message: '안녕하세요' };
	await lab.n8n.run([send({ options: { encoding: 'EUC-KR' } })], [{ json }]);
	const [{ to, raw }] = server.mails;
	const mail = await simpleParser(raw);
	expect([to, mail.subject, mail.text?.trim()]).toEqual([[json.to], json.subject, json.message]);
	expect(String(raw)).toMatch(/charset="?euc-kr/i);
});

test('Reply All goes to Reply-To and the others, and not to our own address', async () => {
	const { server, send } = await lab.smtp();
	const headers = { 'Reply-To': 'a@example.test', To: FROM, Cc: 'b@example.test' };
	const reply = send({ operation: 'reply', message: 'Thanks', options: { replyAll: true } });
	await lab.n8n.run([parse, reply], [emlItem(headers)]);
	expect(server.mails.map(({ to }) => to.toSorted())).toEqual([addresses('a', 'b')]);
});

test('Send Many takes a received item only with Allow Received Emails', async () => {
	const { server, send } = await lab.smtp();
	const items = [emlItem({ To: 'a@example.test' })];
	const refused = await lab.n8n.run([parse, send()], items);
	expect([refused.status, server.mails]).toEqual(['error', []]);
	await lab.n8n.run([parse, send({ options: { allowReceived: true } })], items);
	expect(server.mails.map(({ to }) => to)).toEqual([addresses('a')]);
});

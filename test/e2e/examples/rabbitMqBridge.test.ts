import type { GetMessage } from 'amqplib';
import { simpleParser } from 'mailparser';

import { parametersOf } from '../../support/n8n/examples';
import { sampleMail } from '../../support/sampleMail';
import { startRabbitMq } from '../../support/services/rabbitMq';
import { waitFor } from '../../support/waitFor';
import { PATIENT, useLab } from './setup';

const lab = useLab();
let rabbit: Awaited<ReturnType<typeof startRabbitMq>>;

const OVER_THE_LIMIT = sampleMail('Large', { text: 'A line of text.\r\n'.repeat(70_000) });

beforeAll(async () => {
	rabbit = await startRabbitMq();
	await rabbit.channel.assertQueue('mail', { durable: true, maxPriority: 9 });
});
afterAll(() => rabbit?.close());

/** Publishes the example, with `change` made to the trigger's options. */
async function bridge(change?: (options: any) => void) {
	const { user, credential } = await lab.mailbox('imap', 'Bridge mailbox');
	const broker = await lab.n8n.createCredential('rabbitmq', rabbit.credential);
	const workflow = await lab.load('rabbitmq-bridge', [credential, broker], (example) =>
		change?.(parametersOf(example, 'New email').options),
	);
	await workflow.publish();

	/** Gives all that is in the queue once these emails have gone through. */
	async function pass(mails: Buffer[]) {
		for (const mail of mails) await user.deliver(mail);
		const executions = await workflow.waitForExecutions(mails.length);
		expect(executions.flatMap(({ error }) => error?.message ?? [])).toEqual([]);
		const messages: GetMessage[] = [];
		for (;;) {
			const message = await rabbit.channel.get('mail', { noAck: true });
			if (!message) return { messages, executions };
			messages.push(message);
		}
	}
	return { user, pass };
}

const variant = (value: string) => (options: any) => {
	options.defaultFields.field.find(({ name }: { name: string }) => name === 'variant').value =
		value;
};

test('text: default and header fields become properties, and large email is flagged', async () => {
	const { user, pass } = await bridge();
	const urgent = { 'X-Queue-Priority': '8', 'X-Queue-TTL': '600', 'X-Department': 'Köln' };
	const odd = { 'X-Queue-Priority': '300', 'X-Queue-TTL': '-1', 'Message-ID': null };

	const { messages, executions } = await pass([
		sampleMail('Plain', { text: 'Grüße "{{ 1 + 1 }}"' }),
		sampleMail('Urgent', { headers: urgent }),
		sampleMail(`Odd${'\r\n long'.repeat(20_000)}`, { headers: odd, text: '' }),
		OVER_THE_LIMIT,
	]);

	expect(messages.map(({ properties }) => properties)).toMatchObject([
		{ priority: 9, expiration: '86400000', headers: { subject: expect.stringMatching(/^Odd/) } },
		{ priority: 8, expiration: '600000', headers: { subject: 'Urgent', department: 'Köln' } },
		{
			priority: 4,
			deliveryMode: 2,
			expiration: '86400000',
			contentType: 'text/plain',
			messageId: executions[0].json('New email')[0].id,
			headers: { from: 'Billing <billing@example.com>', department: 'general', unreadable: '' },
		},
		{ headers: { subject: 'Large', unreadable: expect.stringMatching(/\w/) } },
	]);
	expect(String(messages[2].content).trim()).toBe('Grüße "{{ 1 + 1 }}"');
	const flags = async () => (await user.messages()).map((mail) => mail.flags.join());
	await waitFor(async () => (await flags())[2], PATIENT);
	expect(await flags()).toEqual(['\\Seen', '\\Seen', '\\Seen', '']);
});

test('multipart: each text and file is a MIME part, and large email can be deleted', async () => {
	const { user, pass } = await bridge((options) => {
		variant('Multipart ')(options);
		options.onUnreadable = 'delete';
	});
	const files = [
		{ name: 'a, b.bin', content: Buffer.alloc(300, Buffer.from([0, 255, 10])) },
		{ name: 'Grüße "1"; 100%.txt', content: '', type: 'text/plain' },
		{ name: 'logo.png', content: 'PNG', type: 'image/png', cid: 'logo@example.com' },
	];

	const { messages } = await pass([
		OVER_THE_LIMIT,
		sampleMail('Files', { files, text: 'Grüße' }),
		sampleMail('No files', { text: 'One\r\n--two' }),
	]);

	const [withFiles, plain] = await Promise.all(
		messages.map(({ properties: { contentType }, content }) => {
			expect(contentType).toMatch(/^multipart\/mixed; boundary="[\w-]{1,70}"$/);
			return simpleParser(`Content-Type: ${contentType}\r\n\r\n${content}`, { keepCidLinks: true });
		}),
	);
	expect(withFiles.html).toContain('Grüße<img src="cid:logo@example.com">');
	expect(
		withFiles.attachments.map((one) => [one.filename, one.contentType, one.content, one.cid]),
	).toEqual(
		files.map(({ name, type = 'application/octet-stream', content, cid }) => [
			name,
			type,
			Buffer.from(content),
			cid,
		]),
	);
	expect(plain).toMatchObject({ text: 'One\n--two\n', attachments: [] });
	await waitFor(async () => !(await user.subjects()).includes('Large'), PATIENT);
	expect(await user.subjects()).toEqual(['Files', 'No files']);
});

test('custom: the Code node changes the raw email, and keeps its other bytes', async () => {
	const { pass } = await bridge(variant('custom'));
	const kept = Buffer.from('Subject: Raw\r\n\r\nBcc: in the body \xe9\xff\r\n', 'latin1');

	const { messages } = await pass([
		Buffer.concat([Buffer.from('Bcc: a@example.com,\r\n b@example.com\r\n'), kept]),
	]);

	expect(messages).toMatchObject([{ properties: { contentType: 'message/rfc822' } }]);
	const raw = Buffer.from(String(messages[0].content), 'base64').toString('latin1');
	expect(raw.replace(/^(Return-Path|Delivered-To): .*\r\n/gm, '')).toBe(kept.toString('latin1'));
});

test('takes no more emails in an interval than its limit', async () => {
	const { pass } = await bridge((options) =>
		Object.assign(options, { maxPerInterval: 2, pollInterval: 4 }),
	);
	const start = Date.now();

	const { messages, executions } = await pass(['a', 'b', 'c', 'd', 'e'].map((s) => sampleMail(s)));

	expect(messages.map(({ properties }) => properties.headers!.subject).join('')).toBe('abcde');
	// Five emails need three intervals, and so the whole of the middle one.
	expect(executions[4].startedAt.getTime() - start).toBeGreaterThanOrEqual(4000);
});

import { serve } from '../Mailroom/actions/setup';
import { useSendNode } from './sendHost';

const startSmtp = useSendNode();

test.each([
	['short drafts, read before the sending', 1],
	['long drafts, read again during it', 5000],
])('more executions than IMAP connections send %s, and save copies', async (_, lines) => {
	const { server, run } = await startSmtp();
	const imap = await serve(0, { folders: { Drafts: { attributes: ['\\Drafts'] }, Sent: {} } });
	const getCredentials = async (type: string) =>
		(type === 'mailroomImapApi' ? imap : server).credential;
	const body = `${'x'.repeat(70)}\r\n`.repeat(lines);
	const items = Array.from({ length: 10 }, (_item, n) => {
		const messageId = `<${n}@example.test>`;
		const head = `From: shop@example.test\r\nTo: r${n}@example.test\r\nMessage-ID: ${messageId}`;
		imap.addMail(Buffer.from(`${head}\r\n\r\n${body}`), { folder: 'Drafts' });
		return { messageId };
	});
	const parameters = { operation: 'sendExisting', saveTo: 'sent' };

	await Promise.all(
		items.map((item) => run([item], parameters, { mode: 'webhook', members: { getCredentials } })),
	);

	const counts = ['Sent', 'Drafts'].map((folder) => imap.folder(folder).mails.length);
	expect([server.mails.length, ...counts]).toEqual([10, 10, 0]);
	expect(imap.connections).toBeLessThanOrEqual(8);
});

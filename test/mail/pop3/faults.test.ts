import type { Pop3Fault, Pop3Server } from '../../support/pop3Server';
import { DELETE, download, open, serve } from '../../support/pop3Server/testing';
import { waitFor } from '../../support/waitFor';

async function readAndDelete(server: Pop3Server, timeoutMs?: number) {
	const mailbox = await open(server.account(), { timeoutMs });
	await download(mailbox);
	await mailbox.apply(DELETE, await mailbox.search());
	await mailbox.close();
}

const VERBS = ['GREETING', 'STLS', 'CAPA', 'AUTH', 'SASL', 'UIDL', 'LIST', 'RETR', 'DELE'];

describe.each([
	['close', 'CONNECTION_LOST'],
	['reset', 'CONNECTION_LOST'],
	['stall', 'TIMEOUT'],
] as const)('a %s is %s and deletes nothing', (cut, code) => {
	const points = VERBS.flatMap((verb) => [[verb, undefined] as const, [verb, 3] as const]);
	test.each([...points, ['RETR', 20], ['UIDL', 14], ['QUIT', undefined]])(
		'at %s, after %s bytes',
		async (at, afterBytes) => {
			const server = await serve({
				security: 'starttls',
				locking: false,
				fault: ({ verb }) => verb === at && { cut, afterBytes },
			});
			const failure = await readAndDelete(server, cut === 'stall' ? 200 : undefined).catch(
				(e) => e,
			);
			expect(failure).toMatchObject({ code, advice: expect.any(String) });
			await waitFor(() => server.openConnections === 0);
			expect(server.uids()).toHaveLength(3);
		},
	);
});

test('a mail that is cut off at any byte is never given out', async () => {
	const server = await serve({ security: 'none', locking: false }, 0);
	server.add('A: b\n\n.\nc\n');
	const replyBytes = '+OK\r\nA: b\r\n\r\n..\r\nc\r\n.\r\n'.length;
	for (let afterBytes = 0; afterBytes < replyBytes; afterBytes++) {
		server.options.fault = ({ verb }) => verb === 'RETR' && { cut: 'close', afterBytes };
		await expect(readAndDelete(server)).rejects.toMatchObject({ code: 'CONNECTION_LOST' });
	}
});

test.each<[string, string, Pop3Fault, string]>([
	['IMAP', 'GREETING', { reply: '* OK ready' }, 'INVALID_SETTING'],
	['SMTP', 'GREETING', { reply: '220 ready' }, 'INVALID_SETTING'],
	['turned the connection down', 'GREETING', { reply: '-ERR busy' }, 'SERVER_UNAVAILABLE'],
	['line of over', 'GREETING', { rewrite: () => Buffer.alloc(20_000, 'x') }, 'PROTOCOL_ERROR'],
	['CAPA with over', 'CAPA', { reply: `+OK\r\n${'X\r\n'.repeat(30_000)}` }, 'PROTOCOL_ERROR'],
	['damaged list', 'UIDL', { reply: '+OK\r\n1 a\r\n1 b\r\n.' }, 'PROTOCOL_ERROR'],
	['damaged list', 'UIDL', { reply: '+OK\r\n1 a\r\n2\r\n.' }, 'PROTOCOL_ERROR'],
	['refused to list', 'LIST', { reply: '-ERR no' }, 'COMMAND_REFUSED'],
	['not POP3', 'RETR', { reply: 'Subject: private' }, 'PROTOCOL_ERROR'],
])('says "%s" for a bad answer to %s', async (words, at, fault, code) => {
	const server = await serve({ fault: ({ verb }) => verb === at && fault });
	await expect(readAndDelete(server)).rejects.toMatchObject({
		code,
		message: expect.stringContaining(words),
	});
});

test("a server's last words are a connection fault, not a missing mail", async () => {
	const server = await serve({
		fault: ({ line }) => line === 'RETR 3' && { reply: '-ERR shutting down', cut: 'close' },
	});
	await expect(download(await open(server.account()))).rejects.toMatchObject({
		code: 'CONNECTION_LOST',
	});
});

test('the signal cancels a download', async () => {
	const controller = new AbortController();
	const server = await serve({ fault: ({ verb }) => verb === 'RETR' && { cut: 'stall' } });
	const downloading = download(await open(server.account(), { signal: controller.signal }));
	await waitFor(() => server.verbs.includes('RETR'));
	controller.abort();
	await expect(downloading).rejects.toMatchObject({ code: 'CANCELLED' });
});

import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { createInterface } from 'node:readline';

import type { SmtpAccount } from '../../../nodes/mail/net/account';
import { at, fileOf, jobOf, jobsTo, mailTo, numbered, send, useSmtpServers } from './setup';

const start = useSmtpServers();
const withFile = (name: string, bytes: number) =>
	mailTo(at(name), { files: [fileOf('a.bin', Buffer.alloc(bytes))] });

describe.each([
	['SMTPUTF8_UNAVAILABLE', { hideSMTPUTF8: true }, mailTo(at('jürgen'))],
	// Under the limit as a file, and over it in base64.
	['EMAIL_TOO_LARGE', { size: 10_000 }, withFile('big', 8000)],
])('a late item that would fail with %s', (code, server, mail) => {
	const tenJobs = () => [...jobsTo(...numbered(9)), jobOf(mail, 9)];

	test('keeps every item from being sent', async () => {
		const smtp = await start({ server });
		const jobs = tenJobs();
		await send(smtp.account, jobs, { stopsAtFailure: true, connections: 3 });
		expect(smtp.recipients()).toEqual([]);
		expect(jobs.flatMap(({ error, index }) => (error ? [index, error.code] : []))).toEqual([
			9,
			code,
		]);
	});

	test('fails alone where the run goes on after a failure', async () => {
		const smtp = await start({ server });
		const jobs = tenJobs();
		await send(smtp.account, jobs, { connections: 3 });
		expect([smtp.recipients(), jobs[9].error?.code]).toEqual([at(...numbered(9)), code]);
	});
});

test('mail that only just fits is sent, also where it is smaller than its text suggests', async () => {
	const smtp = await start({ server: { size: 10_000 } });
	const eml = Buffer.from(`Subject: a\r\n\r\n${'1234567890\r\n'.repeat(720)}`);
	const attached = mailTo(at('b'), { files: [fileOf('a.eml', eml, 'message/rfc822')] });
	await send(smtp.account, [jobOf(withFile('a', 6600)), jobOf(attached, 1)]);
	expect(smtp.recipients()).toEqual(at('a', 'b'));
});

test.each(['tokenexpired', '"daily limit"'])(
	'the address %s in a refusal is not taken for the words of the server',
	async (name) => {
		const smtp = await start({
			onRecipient: (to) => (to.startsWith('b@') ? '' : `550 5.1.1 <${to}>: User unknown`),
		});
		const jobs = jobsTo(name, 'b');
		expect(await send(smtp.account, jobs)).toBeUndefined();
		expect([jobs[0].error?.code, smtp.recipients()]).toEqual(['RECIPIENT_REFUSED', at('b')]);
	},
);

test('a refusal in the middle of a mail is final, and the other items go', async () => {
	const seen = { uploads: 0, mails: 0 };
	const server = createServer((socket) => {
		let lines = -1;
		socket.on('error', () => {}).write('220 ready\r\n');
		createInterface(socket)
			.on('error', () => {})
			.on('line', (line) => {
				if (line === 'DATA') [lines, seen.uploads] = [0, seen.uploads + 1];
				if (lines < 0 || line === 'DATA') socket.write(lines < 0 ? '250 OK\r\n' : '354 Go\r\n');
				else if (++lines === 100) socket.write('552 5.3.4 Message is too long\r\n');
				else if (line === '.' && lines < 100) {
					[lines, seen.mails] = [-1, seen.mails + 1];
					socket.write('250 Queued\r\n');
				}
			});
	});
	await once(server.listen(0, '127.0.0.1'), 'listening');
	const account: SmtpAccount = {
		protocol: 'smtp',
		host: '127.0.0.1',
		port: (server.address() as AddressInfo).port,
		security: 'none',
		login: { type: 'none' },
	};
	const jobs = [jobOf(withFile('a', 16_000_000)), jobOf(mailTo(at('b')), 1)];

	const fatal = await send(account, jobs).finally(() => server.close());

	expect([fatal, seen]).toEqual([undefined, { uploads: 2, mails: 1 }]);
	expect(jobs[0].error).toMatchObject({
		code: 'EMAIL_REFUSED',
		response: '552 5.3.4 Message is too long',
	});
});

test('8-bit bytes are announced, and go to no server that lacks 8BITMIME', async () => {
	const [modern, old] = [await start(), await start({ server: { hide8BITMIME: true } })];
	const compose = async () => [Buffer.from('Subject: a\r\n\r\nGrüße\r\n')];
	const jobs = jobsTo('a');
	await send(modern.account, jobsTo('a'), { compose });
	await send(old.account, jobs, { compose });
	expect(modern.mails[0].parameters[0]).toEqual({ BODY: '8BITMIME' });
	expect([jobs[0].error?.code, old.mails]).toEqual(['NOT_SUPPORTED', []]);
});

test('only the emails that are under way are in memory', async () => {
	const smtp = await start();
	let [composed, most] = [0, 0];
	const compose = async () => {
		most = Math.max(most, ++composed - smtp.mails.length);
		return [Buffer.from('Subject: a\r\n\r\n')];
	};
	await send(smtp.account, jobsTo(...numbered(300)), { compose, connections: 3 });
	expect(smtp.mails).toHaveLength(300);
	// Each connection has one email that awaits the server's word, and the next.
	expect(most).toBeLessThanOrEqual(6);
});

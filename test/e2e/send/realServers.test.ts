import { randomBytes } from 'node:crypto';
import { simpleParser } from 'mailparser';

import { canRunDebianServers } from '../../support/debianServers';
import { binary, type Credential, type InputItem } from '../../support/n8n';
import { startProxy } from '../../support/proxy';
import {
	EXIM_PASSWORD,
	type SendingServer,
	startExim,
	startOpenSmtpd,
	startSendingPostfix,
} from '../../support/sendingServers';
import { waitFor } from '../../support/waitFor';
import { addresses, FROM, rows, useN8n } from './setup';

const lab = useN8n();
const starters = { Postfix: startSendingPostfix, Exim: startExim, OpenSMTPD: startOpenSmtpd };
const servers = {} as {
	[Name in keyof typeof starters]: Awaited<ReturnType<(typeof starters)[Name]>>;
};

const numbered = (prefix: string, count: number) =>
	Array.from({ length: count }, (_, n) => `${prefix}${n}`);

function send(credential: Credential, items: InputItem[], options = {}, parameters = {}) {
	const authentication = credential.type === 'smtp' ? 'builtIn' : 'smtp';
	const all = { authentication, from: FROM, options, ...parameters };
	return lab.n8n.run([{ type: 'mailroomSend', credentials: [credential], parameters: all }], items);
}

/** Waits for the copies to the addresses that begin with `prefix`, and expects one for each name. */
async function expectDelivered(server: SendingServer, prefix: string, names: string[]) {
	const copies = await waitFor(async () => {
		const found = (await server.delivered()).filter(({ to }) => to.startsWith(prefix));
		return found.length >= names.length && found;
	});
	expect(copies.map(({ to }) => to).sort()).toEqual(addresses(...names));
	return copies;
}

(canRunDebianServers ? describe : describe.skip)('real servers', () => {
	beforeAll(async () => {
		for (const [name, start] of Object.entries(starters)) servers[name] = await start();
	}, 600_000);
	afterAll(() => Promise.all(Object.values(servers).map((server) => server.close())));

	describe.each(Object.keys(starters))('%s', (name) => {
		const credentialOf = (changes = {}) =>
			lab.n8n.createCredential('mailroomSmtpApi', { ...servers[name].credential, ...changes });

		test('a merge outlasts what one session may send, and each email arrives once', async () => {
			const names = numbered('merge', 104);
			const options = { connections: 1, skipUnsendable: true };
			const run = await send(await credentialOf(), rows(...names), options);
			expect(run.json().map(({ status }) => status)).toEqual(names.map(() => 'sent'));
			await expectDelivered(servers[name], 'merge', names);
		});

		test('runs of refused recipients fail only their own items', async () => {
			// OpenSMTPD has one reply for every refusal, so ten in a row would point to the account.
			const runLength = name === 'OpenSMTPD' ? 9 : 29;
			const names = numbered('', 120).map((n, at) =>
				// Exim drops a link after ten resets in all, which the short runs bring about.
				(at + 1) % (at < 60 ? runLength + 1 : 4) === 0 ? `mixed${n}` : `unknown${n}`,
			);
			const valid = names.filter((one) => one.startsWith('mixed'));
			const options = { connections: 1, skipUnsendable: true };

			const run = await send(await credentialOf(), rows(...names), options);

			expect(
				run.json().map(({ status, reason, rejected }) => [status, reason, rejected[0]?.code]),
			).toEqual(
				names.map((one) =>
					valid.includes(one) ? ['sent', undefined, undefined] : ['skipped', 'refused', 550],
				),
			);
			await expectDelivered(servers[name], 'mixed', valid);
		});

		test('a refused sender stops the run under Skip Unsendable', async () => {
			const items = rows(...numbered('never', 100));
			const parameters = { from: 'banned@example.test' };
			const run = await send(await credentialOf(), items, { skipUnsendable: true }, parameters);
			expect(run.status).toBe('error');
			expect(run.error.message).toMatch(/refused (the sender banned@|10 emails in a row)/);
			expect(run.error.description).toContain('Nothing was sent. Not sent: items 0-99.');
		});

		test('text, dots and a file arrive whole, for those of its recipients who exist', async () => {
			const file = randomBytes(300_000);
			const json = {
				to: 'whole0@example.test, unknown@example.test',
				bcc: 'whole1@example.test',
				subject: 'Grüße 請求書',
				message: '.\n..\nGrüße',
				attachments: 'data',
			};
			const item = { json, binary: { data: binary(file, 'a.bin') } };

			const run = await send(await credentialOf(), [item], { skipUnsendable: true });

			expect(run.json()).toMatchObject([{ status: 'partial', rejected: [{ code: 550 }] }]);
			const [{ raw }] = await expectDelivered(servers[name], 'whole', numbered('whole', 2));
			const { subject, text, attachments } = await simpleParser(raw);
			expect([subject, text?.trim()]).toEqual([json.subject, json.message]);
			expect(attachments[0].content.equals(file)).toBe(true);
		});

		test('executions share a connection, and a broken one is replaced in silence', async () => {
			const proxy = await startProxy(servers[name].credential.port);
			const credential = await credentialOf({ port: proxy.port });
			const results = [];
			for (const [at, one] of numbered('single', 4).entries()) {
				if (at === 2) proxy.reset();
				results.push((await send(credential, rows(one))).json()[0].status, proxy.connections);
			}
			await proxy.close();
			expect(results).toEqual(['sent', 1, 'sent', 1, 'sent', 2, 'sent', 2]);
			await expectDelivered(servers[name], 'single', numbered('single', 4));
		});
	});

	test("Postfix's rate limit is waited out", async () => {
		const { credential, limitedPort: port, log } = servers.Postfix;
		const limited = await lab.n8n.createCredential('mailroomSmtpApi', { ...credential, port });
		const names = numbered('rated', 12);
		const run = await send(limited, rows(...names), { skipUnsendable: true });
		expect(run.json().map(({ status }) => status)).toEqual(names.map(() => 'sent'));
		expect(await log()).toContain('rate limit exceeded');
		await expectDelivered(servers.Postfix, 'rated', names);
	});

	test("n8n's own credential works on a relay without AUTH, and with CRAM-MD5 alone", async () => {
		const { Postfix, Exim } = servers;
		const data = { host: '127.0.0.1', secure: false, disableStartTls: true, hostName: 'n8n.test' };
		for (const [server, port] of [
			[Postfix, Postfix.credential.port],
			[Exim, Exim.cramPort],
		] as const) {
			const signIn = { user: 'shop', password: EXIM_PASSWORD };
			const credential = await lab.n8n.createCredential('smtp', { ...data, ...signIn, port });
			expect((await send(credential, rows('builtin'))).json()).toMatchObject([{ status: 'sent' }]);
			const [{ raw }] = await expectDelivered(server, 'builtin', ['builtin']);
			expect(String(raw)).toContain('n8n.test');
		}
	});

	test('Client Name is what the server hears', async () => {
		const data = { ...servers.Exim.credential, clientName: ' Flows.Example.test ' };
		await send(await lab.n8n.createCredential('mailroomSmtpApi', data), rows('named'));
		const [{ raw }] = await expectDelivered(servers.Exim, 'named', ['named']);
		expect(String(raw)).toContain('helo=flows.example.test');
	});
});

import { type MailboxAccount } from '../../../nodes/mail/net/account';
import { systemClock } from '../../../nodes/mail/async';
import { AccountSession } from '../../../nodes/mail/mailbox/AccountSession';
import type { Delivery } from '../../../nodes/mail/trigger/ports';
import { Trigger } from '../../../nodes/mail/trigger/Trigger';
import { startImapServer } from '../../support/imapServer';
import { MemoryStore } from '../../support/MemoryStore';
import { startPop3Server } from '../../support/pop3Server';
import { startProxy } from '../../support/proxy';
import { sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { DEFAULT_SETTINGS } from './model/World';

const MAIL = sampleMail('Hi');
const cleanUps: Array<() => unknown> = [];
afterAll(() => Promise.all(cleanUps.map((cleanUp) => cleanUp())));

/** The trigger over real sockets, with a time-out short enough to sit out. */
async function start(account: MailboxAccount) {
	const delivered: Delivery[] = [];
	const trigger = new Trigger(
		{ ...DEFAULT_SETTINGS, startFrom: 'beginning', pollIntervalMs: 500 },
		{
			clock: systemClock,
			store: new MemoryStore(),
			executor: {
				runsElsewhere: false,
				maxBatchBytes: 1_000_000,
				async execute({ deliveries, note }) {
					await note({ executionId: '1', keepsFailure: true });
					delivered.push(
						...deliveries.map((one) => ({
							...one,
							mail: { ...one.mail, bytes: Buffer.from(one.mail.bytes) },
						})),
					);
					return { status: 'success' };
				},
				lookUp: async () => new Map(),
				manualRetries: async () => [],
			},
			newSession: (signal) =>
				new AccountSession(account, { signal, timeoutMs: 1000 }, { dedicated: true }),
			isForWait: async () => false,
			report: () => {},
			log: () => {},
		},
		false,
	);
	const ended = trigger.run();
	await trigger.started;
	return async () => {
		await waitFor(() => delivered.length > 0, { timeoutMs: 30_000 });
		trigger.stop();
		trigger.disconnect();
		await ended;
		expect(delivered).toMatchObject([{ attempt: 1, mail: { bytes: MAIL } }]);
	};
}

async function imapServer() {
	const server = await startImapServer();
	cleanUps.push(() => server.close());
	return server;
}

test.concurrent('a link that goes dead without closing is noticed and caught up', async () => {
	const server = await imapServer();
	const proxy = await startProxy(server.port);
	cleanUps.push(() => proxy.close());
	const expectDelivery = await start(server.account({ port: proxy.port }));
	proxy.blackHole();
	server.addMail(MAIL);
	await waitFor(() => proxy.connections > 1, { timeoutMs: 30_000 });
	proxy.restore();
	proxy.reset();
	await expectDelivery();
});

test.concurrent('a server that ignores DONE is given up and dialled again', async () => {
	const server = await imapServer();
	server.faults = { ignoreDone: true, silentIdle: true };
	const expectDelivery = await start(server.account());
	await waitFor(() => server.commands.includes('IDLE'));
	server.addMail(MAIL);
	await expectDelivery();
	expect(server.connections).toBeGreaterThan(1);
});

test.concurrent('an IMAP stall in mid-download meets a deadline', async () => {
	const server = await imapServer();
	server.addMail(MAIL);
	server.faults.fetch = () => (server.connections === 1 ? 'stall' : undefined);
	await (
		await start(server.account())
	)();
});

test.concurrent('a POP3 stall in mid-download meets a deadline', async () => {
	const server = await startPop3Server({
		fault: ({ verb, connection }) =>
			verb === 'RETR' && connection === 1 && { cut: 'stall', afterBytes: 30 },
	});
	cleanUps.push(() => server.stop());
	server.add(MAIL);
	await (
		await start(server.account())
	)();
});

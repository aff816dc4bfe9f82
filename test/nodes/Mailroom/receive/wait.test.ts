import { receivedAt, sampleMail } from '../../../support/sampleMail';
import { waitFor } from '../../../support/waitFor';
import { count, failsWith, mailroom, serverWith, subjects } from './setup';

const waiting = (parameters = {}) => ({ operation: 'wait', pollInterval: 0, ...parameters });

test('takes new matching mail once each, up to the count, and deletes only that', async () => {
	const server = await serverWith([sampleMail('code old')]);
	const parameters = { messageCount: 2, afterReceive: 'delete', filters: { subject: 'code' } };
	const run = mailroom(server, waiting(parameters)).run();
	await waitFor(() => server.logins >= 2);
	server.add(sampleMail('code 1'));
	server.add(sampleMail('other'));
	await waitFor(() => count(server, 'RETR') === 1);
	const { logins } = server;
	await waitFor(() => server.logins > logins);
	expect(server.uids()).toHaveLength(3);
	server.add(sampleMail('code 2'));
	server.add(sampleMail('code 3'));
	expect(subjects(await run)).toEqual(['code 1', 'code 2']);
	expect(server.uids()).toEqual(['uid-1', 'uid-3', 'uid-5']);
});

test('takes mail that came while earlier nodes ran, and reads few old headers', async () => {
	const startedAt = Date.now() - 60_000;
	const at = (offset: number) => ({ headers: receivedAt(new Date(startedAt + offset)) });
	const old = Array.from({ length: 500 }, () => sampleMail('old', at(-2000)));
	const server = await serverWith([...old, sampleMail('reply', at(1000))]);
	expect(subjects(await mailroom(server, waiting(), { startedAt }).run())).toEqual(['reply']);
	expect(count(server, 'TOP')).toBeLessThanOrEqual(50);
});

test('in a loop, each pass gives the next mail', async () => {
	const server = await serverWith([sampleMail('a'), sampleMail('b')]);
	const parameters = waiting({ includeExisting: true });
	const items = await mailroom(server, parameters).run();
	const earlier = [{ name: 'Wait', type: 'mailroom', parameters, items }];
	const next = await mailroom(server, parameters, { earlier }).run();
	expect([subjects(items), subjects(next)]).toEqual([['a'], ['b']]);
});

test('automatic replies are passed over and stay, unless Kind asks for them', async () => {
	const automatic = (subject: string, value: string) =>
		sampleMail(subject, { headers: { 'Auto-Submitted': value } });
	const mails = [automatic('away', 'auto-replied'), automatic('code', 'auto-generated')];
	const server = await serverWith(mails);
	const node = mailroom(server, waiting({ includeExisting: true, afterReceive: 'delete' }));
	expect(subjects(await node.run())).toEqual(['code']);
	expect(node.hints.join()).toMatch(/Email Count.*automatic reply was passed over/);
	const asking = waiting({ includeExisting: true, filters: { kind: ['autoReply'] } });
	expect(subjects(await mailroom(server, asking).run())).toEqual(['away']);
});

test('a mail whose headers are withheld at first is taken once they come', async () => {
	const server = await serverWith([sampleMail('a')], {
		fault: ({ line, connection }) =>
			connection === 1 && /^(TOP|RETR)/.test(line) && { reply: '-ERR' },
	});
	const parameters = waiting({ includeExisting: true, filters: { subject: 'a' } });
	expect(subjects(await mailroom(server, parameters).run())).toEqual(['a']);
});

test('the time limit ends it with no items and a hint, sooner than the next poll', async () => {
	const server = await serverWith([sampleMail('old')]);
	const node = mailroom(server, waiting({ timeLimit: 0.3, pollInterval: 3600 }));
	const start = Date.now();
	expect(await node.run()).toEqual([]);
	expect(Date.now() - start).toBeGreaterThanOrEqual(300);
	expect(node.hints).toEqual([expect.stringMatching(/^No matching email.*Time Limit/)]);
});

test('each new mail starts the idle time afresh', async () => {
	const server = await serverWith([]);
	// One mail for each of the first checks, which together outlast the idle time.
	server.options.fault = ({ verb, connection }) => {
		if (verb === 'GREETING' && connection <= 5) server.add(sampleMail(`m${connection}`));
		return undefined;
	};
	const limits = { messageCount: 0, timeLimit: 0, idleTime: 0.4, includeExisting: true };
	const node = mailroom(server, waiting(limits));
	expect(await node.run()).toHaveLength(5);
	expect(node.hints).toEqual([expect.stringMatching(/^5 emails.*Idle Time/)]);
});

test('a locked mailbox only postpones the check', async () => {
	const server = await serverWith([sampleMail('a')], { locking: true });
	server.maildrop().locked = true;
	const run = mailroom(server, waiting({ includeExisting: true })).run();
	await waitFor(() => server.connections >= 2);
	server.maildrop().locked = false;
	expect(subjects(await run)).toEqual(['a']);
});

test('a mailbox that is locked to the end is an error, not an empty result', async () => {
	const server = await serverWith([], { locking: true });
	server.maildrop().locked = true;
	const run = mailroom(server, waiting({ timeLimit: 0.3 })).run();
	await expect(run).rejects.toMatchObject(failsWith('MAILBOX_LOCKED'));
});

test('a server that goes down is an error', async () => {
	const server = await serverWith([]);
	const failure = mailroom(server, waiting())
		.run()
		.catch((error) => error);
	await waitFor(() => server.logins >= 1);
	await server.stop();
	expect(await failure).toMatchObject({ context: { category: 'connection' } });
});

test('cancelling ends the pause between checks', async () => {
	const server = await serverWith([]);
	const execution = new AbortController();
	const run = mailroom(server, waiting({ pollInterval: 3600 }), { signal: execution.signal }).run();
	await waitFor(() => server.logins === 1 && server.openConnections === 0);
	execution.abort();
	await expect(run).rejects.toMatchObject(failsWith('CANCELLED'));
});

test('refuses to wait without any limit', async () => {
	const run = mailroom(await serverWith([]), waiting({ messageCount: 0, timeLimit: 0 })).run();
	await expect(run).rejects.toMatchObject(failsWith('INVALID_SETTING'));
});

import { type Dovecot, startDovecot } from '../../support/dovecot';
import { startImapServer } from '../../support/imapServer';
import { type N8n, startN8n } from '../../support/n8n';
import { sql } from '../../support/n8n/sql';
import { type Pop3Server, startPop3Server } from '../../support/pop3Server';
import { startProxy } from '../../support/proxy';
import { receivedAt, sampleMail } from '../../support/sampleMail';
import { waitFor } from '../../support/waitFor';
import { eventually, folder, mails, numbered, PROTOCOLS, publish, watch } from './rig';

let n8n: N8n;
let dovecot: Dovecot;
const cleanUps: Array<() => unknown> = [];
const deleting = { parameters: { afterSuccess: 'delete' } };

beforeAll(async () => {
	// After a kill, n8n takes up a publishing that was under way only when its lease has run out.
	const env = {
		N8N_WORKFLOW_PUBLICATION_OUTBOX_LEASE_SECONDS: '15',
		N8N_WORKFLOW_PUBLICATION_OUTBOX_POLL_INTERVAL_MS: '1000',
	};
	[n8n, dovecot] = await Promise.all([startN8n({ env }), startDovecot()]);
});
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));
afterAll(() => Promise.all([n8n?.close(), dovecot?.close()]));

const fresh = (subject: string) => sampleMail(subject, { headers: receivedAt(new Date()) });

async function pop3Server(old: Buffer[]) {
	const server = await startPop3Server();
	cleanUps.push(() => server.stop());
	for (const mail of old) server.add(mail);
	return server;
}

function hide(server: Pop3Server, hidden: boolean) {
	for (const mail of server.maildrop().mails) mail.hidden = hidden;
}

async function twoMoreChecks(server: Pop3Server) {
	const { logins } = server;
	await waitFor(() => server.logins > logins + 2, { timeoutMs: 120_000 });
}

const rowsOf = (workflowId: string, name: string) =>
	sql(n8n, 'SELECT context, value FROM processed_data WHERE workflowId = ? AND context GLOB ?', [
		[workflowId, `mailroom:ledger2/*/${name}/*`],
	]);

test('old POP3 email stays, through a kill in the first listing and through empty listings', async () => {
	const dayOld = { headers: receivedAt(new Date(Date.now() - 86_400_000)) };
	const [cutOff, emptied, hiding] = await Promise.all([
		pop3Server(mails(...numbered(700))),
		pop3Server(mails(...numbered(700))),
		pop3Server(numbered(700).map((subject) => sampleMail(subject, dayOld))),
	]);
	hide(hiding, true);
	const runs = [
		await watch(n8n, 'pop3', cutOff.credential(), deleting),
		await publish(n8n, 'pop3', emptied.credential(), deleting),
		await publish(n8n, 'pop3', hiding.credential(), deleting),
	];
	hide(emptied, true);
	await twoMoreChecks(emptied);
	cutOff.options.fault = ({ verb }) => verb === 'UIDL' && { afterBytes: 4000, cut: 'stall' };
	const { versionId } = await n8n.rest.get(`workflows/${runs[0].workflow.id}`);
	n8n.rest.post(`workflows/${runs[0].workflow.id}/activate`, { versionId }).catch(() => {});
	await waitFor(() => cutOff.verbs.includes('UIDL'));
	await n8n.kill();
	cutOff.options.fault = undefined;
	cutOff.add(fresh('while down'));
	await n8n.start();
	await twoMoreChecks(emptied);

	for (const [index, server] of [cutOff, emptied, hiding].entries()) {
		hide(server, false);
		server.add(fresh('new'));
		await runs[index].arrival('new');
		await eventually(() => expect(server.uids()).toHaveLength(700));
	}
	expect(runs.map((run) => run.subjects())).toEqual([['while down', 'new'], ['new'], ['new']]);
	expect(await runs[2].reports()).toEqual(['OLD_EMAIL_LISTED']);
	for (const run of runs) await run.finish();
});

test.each(PROTOCOLS)(
	'%s: a mailbox that differs only in its port keeps its old email',
	async (protocol) => {
		const other = await startDovecot();
		cleanUps.push(() => other.close());
		const first = dovecot.user();
		const second = other.user(first.address);
		second.write(mails(...numbered(5)), { date: new Date(Date.now() - 3_600_000) });
		const run = await publish(n8n, protocol, first.credential(protocol), deleting);
		await first.deliver(sampleMail('first'));
		await eventually(async () => expect(await first.subjects()).toEqual([]));

		await run.editCredential(second.credential(protocol));
		await second.deliver(sampleMail('second'));
		await run.arrival('second');
		await eventually(async () => expect(await second.subjects()).toEqual(numbered(5)));
		expect(run.subjects()).toEqual(['first', 'second']);
		await run.finish();
	},
);

test('when Dovecot changes all POP3 UIDs, neither old nor finished email comes', async () => {
	const user = dovecot.user();
	user.write(mails(...numbered(50)));
	const run = await publish(n8n, 'pop3', user.credential('pop3'));
	await user.deliver(sampleMail('before'));
	await run.workflow.waitForExecutions(1, 'success');
	await user.changeUidValidity();
	await user.deliver(sampleMail('after'));
	await run.arrival('after');
	expect(run.subjects()).toEqual(['before', 'after']);
	expect(run.seen[1].uid.slice(8)).not.toBe(run.seen[0].uid.slice(8));
	await run.finish();
});

test('a withheld email costs one row, and each email that passes it writes under 5 KB', async () => {
	const server = await startImapServer();
	cleanUps.push(() => server.close());
	for (const mail of mails(...numbered(3000, 'old'))) server.addMail(mail);
	server.faults.fetch = (uid) => (uid === 3001 ? 'empty' : undefined);
	const run = await publish(n8n, 'imap', server.credential);
	await sql(n8n, 'CREATE TABLE written (bytes)');
	for (const event of ['INSERT', 'UPDATE']) {
		await sql(
			n8n,
			`CREATE TRIGGER on_${event} AFTER ${event} ON processed_data WHEN NEW.workflowId = '${run.workflow.id}'
			BEGIN INSERT INTO written VALUES (length(NEW.context) + length(NEW.value)); END`,
		);
	}
	for (const mail of mails('withheld', ...numbered(64))) server.addMail(mail);
	await run.arrival('mail 63');
	await eventually(async () => expect(await rowsOf(run.workflow.id, 'email')).toHaveLength(1));

	const [{ bytes }] = await sql(n8n, 'SELECT sum(bytes) AS bytes FROM written');
	expect(bytes / 64).toBeGreaterThan(500);
	expect(bytes / 64).toBeLessThan(5000);
	const [row] = await rowsOf(run.workflow.id, 'folder');
	expect(JSON.parse(row.value)).toMatchObject({ cursor: 3065, unseen: [] });
	await run.finish();
});

test('Status: Recent delivers an email whose download was cut off', async () => {
	const server = await startImapServer();
	cleanUps.push(() => server.close());
	const parameters = { filters: { status: 'recent' } };
	const run = await publish(n8n, 'imap', server.credential, { parameters });
	server.faults.fetch = (_, part) => {
		if (part !== 'source') return undefined;
		server.faults = {};
		setImmediate(() => server.bye('Going down'));
		return 'stall';
	};
	server.addMail(sampleMail('cut off'));
	await run.arrival('cut off');
	expect(run.seen).toMatchObject([{ attempt: 1 }]);
	expect(server.connections).toBe(2);
	await run.finish();
});

test('after a new UIDVALIDITY, email that is put back a month later is still known', async () => {
	const user = dovecot.user();
	const date = new Date(Math.floor(Date.now() / 1000) * 1000 + 2000);
	const run = await publish(n8n, 'imap', user.credential('imap'));
	user.write(mails('finished'), { date });
	await run.workflow.waitForExecutions(1, 'success');
	await user.imap(async (client) => {
		await client.mailboxOpen('INBOX');
		await client.messageDelete('1:*');
	});
	await user.changeUidValidity();
	await user.deliver(sampleMail('marker'));
	await run.workflow.waitForExecutions(2, 'success');
	await run.workflow.unpublish();

	const [{ context, value }] = await rowsOf(run.workflow.id, 'folder');
	const row = JSON.parse(value);
	expect(row.relisting.until).toBeGreaterThan(Date.now());
	await sql(n8n, 'UPDATE processed_data SET value = ? WHERE context = ?', [
		[
			JSON.stringify({ ...row, relisting: { until: row.relisting.until - 30 * 86_400_000 } }),
			context,
		],
	]);
	user.write(mails('finished', 'new'), { date });
	await run.workflow.publish();
	await run.arrival('new');
	expect(run.subjects()).toEqual(['finished', 'marker', 'new']);
	await run.finish();
});

test('a large email during whose download n8n dies twice is given up, and can be handed back', async () => {
	const server = await startImapServer();
	cleanUps.push(() => server.close());
	const run = await publish(n8n, 'imap', server.credential, {
		parameters: { options: { maxAttempts: 2 } },
	});
	let downloads = 0;
	server.faults.fetch = (uid, part) =>
		uid === 1 && part === 'source' && ++downloads ? 'stall' : undefined;
	const file = `${'QUJD'.repeat(19)}\r\n`.repeat(150_000);
	server.addMail(
		`Subject: large\r\nContent-Type: application/pdf\r\nContent-Transfer-Encoding: base64\r\n\r\n${file}`,
	);
	server.addMail(sampleMail('behind it'));
	for (const count of [1, 2]) {
		await waitFor(() => downloads === count, { timeoutMs: 120_000 });
		await n8n.kill();
		await n8n.start();
	}
	await run.arrival('behind it');
	await eventually(async () => expect(await run.reports()).toEqual(['DELIVERY_GIVEN_UP']));
	expect([downloads, run.subjects()]).toEqual([2, ['behind it']]);

	server.faults = {};
	await run.operate('retry');
	await run.arrival('large');
	await run.finish();
});

test('After Success moves the original of an email that was copied between two attempts', async () => {
	const server = await startImapServer({ folders: { Filed: {}, Done: {} } });
	cleanUps.push(() => server.close());
	const options = { otherFolders: 'Filed', retryDelay: 12 };
	const run = await publish(n8n, 'imap', server.credential, {
		parameters: { afterSuccess: 'move', moveTo: folder('Done'), options },
	});
	const [mail, date] = [sampleMail('flaky'), new Date()];
	run.control.fails = ({ attempt }) => attempt === 1;
	server.addMail(mail, { date });
	await run.workflow.waitForExecutions(1, 'error');
	server.addMail(mail, { folder: 'Filed', date });

	const counts = () => ['INBOX', 'Filed', 'Done'].map((path) => server.folder(path).mails.length);
	await eventually(() => expect(counts()).toEqual([0, 1, 1]), 60_000);
	expect(run.seen).toMatchObject([{ folder: 'INBOX' }, { folder: 'Filed', id: run.seen[0].id }]);
	await run.finish();
});

test('a new address for a server whose clock is behind skips nothing that came meanwhile', async () => {
	const server = await startImapServer();
	const proxy = await startProxy(server.port);
	cleanUps.push(
		() => server.close(),
		() => proxy.close(),
	);
	const arrive = (subject: string) =>
		server.addMail(sampleMail(subject), { date: new Date(Date.now() - 20 * 60_000) });
	const run = await publish(n8n, 'imap', server.credential, deleting);
	arrive('before');
	await eventually(() => expect(server.folder().mails).toEqual([]));
	await run.workflow.unpublish();
	arrive('meanwhile');
	await run.editCredential({ ...server.credential, port: proxy.port });
	await run.workflow.publish();
	await run.arrival('meanwhile', 60_000);
	expect(run.subjects()).toEqual(['before', 'meanwhile']);
	await run.finish();
});

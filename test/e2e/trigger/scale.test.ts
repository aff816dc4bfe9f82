import { setTimeout } from 'node:timers/promises';

import { type Dovecot, startDovecot } from '../../support/dovecot';
import { type N8n, startN8n } from '../../support/n8n';
import { sampleMail } from '../../support/sampleMail';
import { eventually, mails, numbered, PROTOCOLS, publish } from './rig';

let n8n: N8n;
let dovecot: Dovecot;

beforeAll(async () => {
	const env = { EXECUTIONS_DATA_SAVE_ON_SUCCESS: 'none' };
	[n8n, dovecot] = await Promise.all([startN8n({ env }), startDovecot()]);
});
afterAll(() => Promise.all([n8n?.close(), dovecot?.close()]));

test.each(PROTOCOLS)(
	'%s: a backlog of 5,000 mails arrives whole and in order',
	async (protocol) => {
		const user = dovecot.user();
		const subjects = numbered(5000);
		user.write(mails(...subjects));
		const parameters = { startFrom: 'beginning', options: { batchSize: 200 } };
		const run = await publish(n8n, protocol, user.credential(protocol), { parameters });
		await run.arrival('mail 4999');
		expect(run.subjects()).toEqual(subjects);
		await run.finish();
	},
);

test('a check that finds nothing says the same at 100,000 mails as at 100', async () => {
	const dialogues: string[][] = [];
	for (const count of [100, 100_000]) {
		const user = dovecot.user();
		user.write(mails(...numbered(count)));
		const run = await publish(n8n, 'imap', user.credential('imap'), {
			parameters: { options: { trace: true } },
		});
		await eventually(() => expect(n8n.log).toContain(`UID ${count + 1}:`), 300_000);
		const from = n8n.log.length;
		const checks = () => n8n.log.slice(from).split(/^.*SEARCH.*UID \d+:.*$/m);
		await eventually(() => expect(checks().length).toBeGreaterThan(3));
		dialogues.push(
			checks()[2]
				// Whether there is time to idle between two checks depends on the machine's load.
				.replace(/^.*\b(IDLE|idling|DONE)\b.*\n/gim, '')
				.replace(/\(.*secs\)/g, '')
				.replace(/[\dA-F]+/g, '0')
				.split('\n'),
		);
		expect(run.seen).toEqual([]);
		await run.finish();
	}
	expect(dialogues[0].join()).toContain('NOOP');
	expect(dialogues[1]).toEqual(dialogues[0]);
});

test('mail that follows other mail is announced by the server, not found by the next check', async () => {
	const user = dovecot.user();
	const parameters = { options: { pollInterval: 3600 } };
	const run = await publish(n8n, 'imap', user.credential('imap'), { parameters });
	for (const subject of numbered(5)) {
		await user.deliver(sampleMail(subject));
		await run.arrival(subject, 10_000);
		await setTimeout(200);
	}
	expect(run.subjects()).toEqual(numbered(5));
	await run.finish();
});

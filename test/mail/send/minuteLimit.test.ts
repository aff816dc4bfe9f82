import { SendRate } from '../../../nodes/mail/send/SendRate';
import { type SmtpServer, startSmtpServer } from '../../support/smtpServer';
import { at, EXCHANGE_LIMIT, jobsTo, numbered, send } from './setup';

// These tests mostly wait, so they run side by side.
const servers: SmtpServer[] = [];
afterAll(() => Promise.all(servers.map((server) => server.stop())));

const minuteMs = 1200;

/** Takes five emails in any minute, counted where `hook` is asked. */
async function limitedServer(hook: string, reply: string) {
	const times: number[] = [];
	const refused: number[] = [];
	const smtp = await startSmtpServer({
		[hook]() {
			const now = Date.now();
			const isOver = times.filter((time) => time > now - minuteMs).length >= 5;
			(isOver ? refused : times).push(now);
			return isOver ? reply : '';
		},
	});
	servers.push(smtp);
	return { smtp, refused };
}

test.concurrent.each(['onMailFrom', 'onMail'])(
	"Exchange's limit at %s pauses all for a minute, and the rate is learnt",
	async (hook) => {
		const { smtp, refused } = await limitedServer(hook, EXCHANGE_LIMIT);
		const jobs = jobsTo(...numbered(17));
		const rate = new SendRate({ minuteMs });

		expect(await send(smtp.account, jobs, { connections: 3, rate })).toBeUndefined();

		expect(smtp.recipients()).toEqual(at(...numbered(17)).sort());
		// Without the rate, each further five emails would meet the limit again.
		expect(refused.length).toBeLessThanOrEqual(4);
		expect(smtp.stats.logins).toBeLessThanOrEqual(6);
	},
);

test.concurrent('the pause and the rate hold for the runs that follow', async () => {
	const { smtp, refused } = await limitedServer('onMailFrom', EXCHANGE_LIMIT);
	for (const name of numbered(17)) {
		await send(smtp.account, jobsTo(name), { rate: new SendRate({ account: 'loop', minuteMs }) });
	}
	expect(smtp.mails).toHaveLength(17);
	expect(refused.length).toBeLessThan(3);
});

test.concurrent.each(['onMailFrom', 'onRecipient', 'onMail'])(
	'a limit in unknown words at %s fails no item',
	async (hook) => {
		const { smtp } = await limitedServer(hook, '451 Nicht jetzt');
		const jobs = jobsTo(...numbered(20));

		const fatal = await send(smtp.account, jobs, { rate: new SendRate({ minuteMs }) });

		expect(jobs.filter(({ error }) => error)).toEqual([]);
		// With few emails left, nothing tells such a reply from their own fault, and the run stops.
		expect(smtp.mails.length).toBeGreaterThanOrEqual(fatal ? 10 : 20);
		expect(new Set(smtp.recipients()).size).toBe(smtp.mails.length);
	},
);

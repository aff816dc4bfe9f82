import { digest } from '../../mail/digest';
import { MailError } from '../../mail/errors';
import { n8nStore } from '../../shared/n8n/n8nStore';
import { readNumber } from '../../shared/parameters/readValue';
import type { Email } from './outcome';
import type { Sending } from './sending';

export const DEFAULT_REPLIES_PER_HOUR = 20;
const HOUR_MS = 60 * 60 * 1000;

/** When each reply to an address was let through. A retry of a reply has the same name. */
type ReplyTimes = Record<string, number>;

/**
 * The rows are `replies1/<hour % 3>/<address digest>`. Two of the three hours are read, and the
 * third is emptied, so addresses that never write again leave nothing behind.
 */
function hourPrefix(time: number): string {
	return `replies1/${Math.floor(time / HOUR_MS) % 3}/`;
}

/**
 * Fails the automatic replies that would pass the hourly limit for an address. That ends a loop
 * with a responder that does not mark its emails as automatic.
 */
export async function limitReplies(sending: Sending, emails: Email[]): Promise<void> {
	const { host, parameters, saveTo, dryRun } = sending;
	const replies = emails.filter((item) => item.isAutomaticReply);
	if (replies.length === 0 || saveTo === 'drafts') return;
	const typed = parameters(0).get('options.repliesPerHour');
	const limit = readNumber(typed, 'Max Replies per Hour', DEFAULT_REPLIES_PER_HOUR);
	if (limit === 0) return;

	// Emails that were answered before come again with each Get Many, and must not use up the limit.
	const ledger = sending.ledgerFor(replies);
	const jobs: Email[] = [];
	for (const reply of replies) if (!reply.key || !(await ledger?.find(reply.key))) jobs.push(reply);
	if (jobs.length === 0) return;
	const now = Date.now();
	const [last, current, next] = [now - HOUR_MS, now, now + HOUR_MS].map(hourPrefix);
	const addressesOf = ({ mail }: Email): string[] =>
		mail.addresses.to.map(({ address }) => digest(address.toLowerCase(), 20));
	const addresses = [...new Set(jobs.flatMap(addressesOf))];
	const names = addresses.flatMap((address) => [last + address, current + address]);

	await n8nStore(host).update<ReplyTimes>(names, (rows) => {
		const recent = new Map<string, Map<string, number>>();
		for (const address of addresses) {
			const times = Object.entries({ ...rows.get(last + address), ...rows.get(current + address) });
			recent.set(address, new Map(times.filter(([, time]) => time > now - HOUR_MS)));
		}
		for (const job of jobs) {
			const name = digest(job.key ?? job.progress.messageId, 20);
			const counts = addressesOf(job).map((address) => recent.get(address)!);
			const full = counts.findIndex((times) => !times.has(name) && times.size >= limit);
			if (full < 0) for (const times of counts) times.set(name, now);
			else job.fault = overLimit(job.mail.addresses.to[full].address, limit);
		}
		if (dryRun) return undefined;
		return {
			set: Array.from(recent, ([address, times]) => [current + address, Object.fromEntries(times)]),
			removePrefixes: [next],
		};
	});
}

function overLimit(address: string, limit: number): MailError {
	const message = `Not answered, as ${address} would get over ${limit} automatic replies in an hour`;
	return new MailError('REPLY_LIMIT', message, {
		advice:
			"If this is no loop with another responder, raise the option 'Max Replies per Hour' and run these emails again.",
	});
}

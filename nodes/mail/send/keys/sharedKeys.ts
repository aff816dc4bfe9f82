import { isDeepStrictEqual } from 'node:util';

import { type OutgoingMail, recipientsOf } from '../../compose/outgoingMail';
import type { SendJob } from '../SendJob';

/** Call after sending. A repeated row is held back quietly, but a different one gets a warning. */
export function warnOfSharedKeys(jobs: SendJob[]): void {
	const wasSent = (job: SendJob): boolean => job.progress.accepted.length > 0;
	const holders = new Map<string | undefined, SendJob>();
	for (const job of [...jobs.filter(wasSent), ...jobs]) {
		if (!holders.has(job.key)) holders.set(job.key, job);
	}
	for (const job of jobs.filter((one) => one.earlier.accepted.length > 0 && !wasSent(one))) {
		const holder = holders.get(job.key)!;
		if (holder === job || isDeepStrictEqual(gist(holder.mail), gist(job.mail))) continue;
		job.warn(
			`Item ${holder.index} has the same idempotency key, but other recipients or content. Only one of the two emails is sent`,
		);
	}
}

function gist(mail: OutgoingMail): unknown[] {
	const recipients = new Set(recipientsOf(mail).map((address) => address.toLowerCase()));
	const files = mail.files.map(({ fileName, size }) => [fileName, size]);
	return [recipients, mail.subject, mail.body, files];
}

import { hash } from 'node:crypto';

import { type Appender, fillsBatch, type Upload } from '../../mail/manage/Appender';
import type { NewMail } from '../../mail/transport/imap/append';
import type { FolderEnd } from '../../mail/transport/imap/Destination';
import type { ActionRun, InputItem } from './ActionRun';
import { groupBy } from './groupBy';

export interface AppendTask extends InputItem {
	folder: string;
	/** Called only when its turn comes, so that one batch of files at a time is in memory. */
	read(): Promise<NewMail>;
}

interface ItemUpload extends Upload {
	index: number;
	appender: Appender;
}

export async function appendEmails(run: ActionRun, tasks: AppendTask[]): Promise<void> {
	const batch: ItemUpload[] = [];
	for (const task of tasks) {
		const { index, connection, folder } = task;
		const json = run.changeMade(String(index));
		if (json) {
			run.output(index, [{ json }]);
			continue;
		}
		try {
			batch.push({ ...(await task.read()), index, appender: await connection.appender(folder) });
		} catch (error) {
			if (!run.host.continueOnFail()) await store(run, batch.splice(0));
			run.fail(index, error);
		}
		if (fillsBatch(batch)) await store(run, batch.splice(0));
	}
	await store(run, batch);
}

async function store(run: ActionRun, batch: ItemUpload[]): Promise<void> {
	// In the node's context, so that a retry looks for these mails before it adds them again.
	const doubts = (run.host.getContext('node').appendsInDoubt ??= {}) as Record<string, FolderEnd>;
	const keyOf = ({ index, appender, raw }: ItemUpload): string =>
		`${index} ${appender.folder} ${hash('sha256', raw)}`;

	for (const mail of Object.keys(doubts).length > 0 ? batch : []) {
		const key = keyOf(mail);
		mail.inDoubtAfter = doubts[key];
		delete doubts[key];
	}
	for (const mails of groupBy(batch, ({ appender }) => appender)) {
		await mails[0].appender.store(mails);
	}
	// All are recorded before any can stop the node.
	for (const mail of batch) {
		if (mail.stored) run.recordChange(String(mail.index), { ...mail.stored });
		if (mail.inDoubtAfter) doubts[keyOf(mail)] = mail.inDoubtAfter;
	}
	for (const { index, stored, error } of batch) {
		if (stored) run.output(index, [{ json: { ...stored } }]);
		else run.fail(index, error);
	}
}

import {
	type CronExpression,
	type IExecuteFunctions,
	type ITriggerFunctions,
	toCronExpression,
	type TriggerTime,
} from 'n8n-workflow';

import { MailError, toMailError } from '../mail/errors';
import { resolveFlags } from '../mail/imap/flags';
import { removesMail } from '../mail/mailbox/mailbox';
import type { TriggerSettings } from '../mail/trigger/triggerSettings';
import { parseOptionsFor } from '../shared/emailItem/forAnswering';
import { assertFiltersFilled } from '../shared/emailItem/readFilter';
import { readAction, readReceiveSettings } from '../shared/emailItem/settings';
import { n8nInternal } from '../shared/n8n/internals';
import { readFolder, readFolderList, readMailboxFolder } from '../shared/parameters/folderField';
import { readParametersWithoutInput } from '../shared/parameters/readParameters';
import {
	type GetParameter,
	readChoice,
	readDate,
	readList,
	readNumber,
} from '../shared/parameters/readValue';
import { properties } from './fields';
import { readAddedFields } from './triggerItems';

/** What an interval of 0 means. */
const SHORTEST_INTERVAL_MS = 500;

export interface TriggerParameters extends TriggerSettings {
	schedule: CronExpression[];
	trace: boolean;
}

function invalid(message: string, advice: string): MailError {
	return new MailError('INVALID_SETTING', message, { advice });
}

function readCount(value: unknown, label: string, fallback: number, max: number): number {
	const count = readNumber(value, label, fallback, 1);
	if (Number.isInteger(count) && count <= max) return count;
	throw invalid(`'${label}' cannot be ${count}`, `Enter a whole number from 1 to ${max}.`);
}

function readStart(get: GetParameter, timezone: string): TriggerSettings['startFrom'] {
	const start = readChoice(get('startFrom', 'now'), 'Start From', ['now', 'beginning', 'date']);
	const date = start === 'date' ? readDate(get('startDate', ''), 'Start Date', timezone) : start;
	if (date) return date;
	throw invalid("'Start Date' is empty", "Choose a date, or change 'Start From'.");
}

function readSchedule(get: GetParameter): CronExpression[] {
	const { item = [] } = get('pollTimes', {}) as { item?: TriggerTime[] };
	if (item.length === 0)
		throw invalid("'Poll Times' is empty", "Add a time, or set 'Mode' to Real Time.");
	// The class with which n8n's scheduler reads them.
	const CronTime = n8nInternal<new (expression: string) => { sendAt(): unknown }>('CronTime');
	return item.map((time) => {
		const expression = toCronExpression(time);
		try {
			new CronTime(expression).sendAt();
			return expression;
		} catch (error) {
			throw invalid(
				`"${expression}" in 'Poll Times' is not a cron expression: ${toMailError(error).message}`,
				'Enter five fields, or six with seconds first, such as */5 * * * * for every five minutes.',
			);
		}
	});
}

/** The flag of Flag Added, as the server spells it. */
function readFlag(get: GetParameter, { protocol }: { protocol: string }): string | undefined {
	// Workflows of 0.2.0 have `newEmail` stored.
	const event = readChoice(get('event', ''), 'Event', ['received', 'newEmail', 'flagAdded']);
	if (event !== 'flagAdded') return undefined;
	if (protocol === 'pop3')
		throw invalid('POP3 has no flags', "Set 'Event' to Email Received, or use IMAP.");
	const typed = readList(get('flag', 'flagged'));
	const [flag] = resolveFlags(typed).present;
	if (typed.length === 1 && flag) return flag;
	throw invalid(
		"'Flag' must name one flag that a person can set",
		'Enter flagged, or one keyword.',
	);
}

/** Moved email would get a new UID there, and arrive again without end. */
function refuseWatchedFolder(watched: string[], target: string | undefined, label: string): void {
	if (target === undefined || !watched.includes(target)) return;
	throw invalid(`'${label}' is a folder that the trigger watches`, 'Choose another folder.');
}

/** Throws for a bad value before anything connects. */
export function readTriggerParameters(
	host: ITriggerFunctions | IExecuteFunctions,
	account: { protocol: string },
): TriggerParameters {
	const parameters = readParametersWithoutInput(host, properties);
	const { get } = parameters;
	const timezone = host.getTimezone();
	const isImap = account.protocol === 'imap';
	const action = get('afterSuccess', 'leave');
	if (!isImap && action !== 'leave' && action !== 'delete') {
		throw new MailError('NOT_SUPPORTED', 'POP3 cannot mark or move emails', {
			advice: "Set 'After Success' to Leave on Server or Delete, or use IMAP.",
		});
	}
	const afterSuccess = readAction(get, 'afterSuccess');
	assertFiltersFilled(parameters, afterSuccess !== undefined && removesMail(afterSuccess));
	const receive = readReceiveSettings(get, timezone);
	const options = get('options', {}) as Record<string, unknown>;
	// Only executions use these, but a bad name should stop the publishing.
	readAddedFields(options);
	const inRealTime = readChoice(get('mode', ''), 'Mode', ['realTime', 'schedule']) === 'realTime';
	const pollInterval = readNumber(options.pollInterval, 'Poll Interval', 60) * 1000;
	const folder = readMailboxFolder(get('folder', 'INBOX'), account);
	const otherFolders = isImap ? readFolderList(options.otherFolders) : [];
	const errorFolder = (isImap && readFolder(options.errorFolder)) || undefined;
	const watched = [folder, ...otherFolders];
	if (afterSuccess?.type === 'move') refuseWatchedFolder(watched, afterSuccess.folder, 'Move To');
	refuseWatchedFolder(watched, errorFolder, 'Error Folder');
	return {
		schedule: inRealTime ? [] : readSchedule(get),
		trace: receive.trace,
		folder,
		otherFolders,
		flag: readFlag(get, account),
		pollIntervalMs: inRealTime ? Math.max(pollInterval, SHORTEST_INTERVAL_MS) : undefined,
		startFrom: readStart(get, timezone),
		filter: receive.filter,
		parse: parseOptionsFor(host, receive),
		maxMessageBytes: receive.maxBytes,
		afterSuccess,
		deleteUnreadable: receive.onUnreadable === 'delete',
		errorFolder,
		batchSize: readCount(options.batchSize, 'Batch Size', 1, 10_000),
		concurrency: readCount(options.concurrency, 'Concurrency', 1, 100),
		flushLatencyMs: readNumber(options.flushLatency, 'Max Wait for a Full Batch', 0) * 1000,
		maxPerInterval:
			Math.ceil(readNumber(options.maxPerInterval, 'Max Emails per Interval', 0)) || Infinity,
		maxAttempts: readCount(options.maxAttempts, 'Max Attempts', 3, 1000),
		retryDelayMs: readNumber(options.retryDelay, 'Retry Delay', 60) * 1000,
	};
}
